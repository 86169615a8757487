package ociimage

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
)

// artifact is what the kind publishes.
type artifact struct {
	Repository string        `json:"repository"`
	Digest     digest.Digest `json:"digest"`
	Reference  string        `json:"reference"`
	Platforms  []string      `json:"platforms"`
	Tags       []string      `json:"tags"`
}

type execution struct {
	spec
	request     driver.Request
	host        driver.Host
	credentials credentials
	registry    registry
}

func (kind) Open(_ context.Context, request driver.Request, host driver.Host) (driver.Execution, error) {
	s, faults := readSpec(request.Fields, driver.Files{Project: request.Folders.Project})
	if faults == nil {
		faults = s.check()
	}
	if faults != nil {
		return nil, faults
	}
	e := &execution{spec: s, request: request, host: host, credentials: newCredentials(s.RegistryAuth, request.Secrets)}
	for _, credential := range e.credentials {
		host.Masker.Add(credential.Password, encodeBasic(credential))
	}
	var err error
	if e.registry, err = newRegistry(s.Repository, e.credentials); err != nil {
		return nil, err
	}
	return e, nil
}

func (e *execution) Plan(ctx context.Context) (driver.Plan, error) {
	switch e.request.Operation {
	case driver.OperationVerify:
		return e.verify(ctx)
	case driver.OperationDestroy:
		return driver.Plan{Inert: true}, nil
	default:
		if err := (kind{}).Probe(e.request.Fields); err != nil {
			return driver.Plan{}, err
		}
		return driver.Plan{Opaque: true, Text: fmt.Sprintf("builds %s and pushes it to %s\n", e.Context.Path, e.Repository)}, nil
	}
}

// verify asks for the digest alone. Tags move, and consumers don't follow them.
func (e *execution) verify(ctx context.Context) (driver.Plan, error) {
	last, err := digest.Decode[artifact](e.request.Last.Artifacts[artifactName])
	if err != nil || last.Digest == "" {
		return driver.Plan{Opaque: true, Text: "no image is recorded\n"}, nil // a new push mends that, as it does drift
	}
	e.host.Report(driver.Progress{Step: "verify"})
	held, err := e.registry.holds(ctx, last.Digest)
	if err != nil || held {
		return driver.Plan{}, err
	}
	return driver.Plan{Opaque: true, Text: last.Reference + " is gone from the registry\n"}, nil
}

func (e *execution) Apply(ctx context.Context) (driver.Outcome, error) {
	if e.request.Operation == driver.OperationDestroy {
		return driver.Outcome{}, nil
	}
	keyTags := e.registry.keyTags(ctx, e.request.Key)
	b := &build{spec: e.spec, folders: e.request.Folders, host: e.host, image: e.registry.repository.Tag(keyTags.free)}
	var err error
	if b.env, err = e.credentials.configure(e.Engine, filepath.Join(e.request.Folders.Private, "docker")); err != nil {
		return driver.Outcome{}, err
	}
	pushed, err := b.run(ctx)
	if err != nil {
		return driver.Outcome{}, err
	}

	e.host.Report(driver.Progress{Step: "confirm"})
	manifest, platforms, err := e.registry.confirm(ctx, pushed)
	if err != nil {
		return driver.Outcome{}, err
	}
	if lacking := lackingPlatforms(e.Platforms, platforms); lacking != nil {
		return driver.Outcome{}, finding.Errorf(CodeEngine, "%s built for %s, but not for %s", e.Engine, strings.Join(platforms, ", "), strings.Join(lacking, ", ")).
			WithHint("use an engine or a builder that can build for those platforms").InField("/platforms")
	}
	// The user's tags move last, so that they never name an image that was refused.
	if err := e.registry.tag(ctx, manifest, asSet(e.Tags)); err != nil {
		return driver.Outcome{}, err
	}
	image, err := digest.Encode(artifact{
		Repository: e.Repository, Digest: pushed, Reference: e.Repository + "@" + string(pushed),
		Platforms: platforms, Tags: asSet(append([]string{keyTags.naming(pushed)}, e.Tags...)),
	})
	return driver.Outcome{
		Published: driver.Published{Artifacts: map[string]digest.Value{artifactName: image}},
		Warnings:  b.warnings,
	}, err
}

// lackingPlatforms ignores variants, which engines add and drop as they see fit.
func lackingPlatforms(wanted, built []string) []string {
	var lacking []string
	for _, platform := range wanted {
		if !slices.ContainsFunc(built, func(other string) bool { return family(other) == family(platform) }) {
			lacking = append(lacking, platform)
		}
	}
	return lacking
}

// family returns a platform's OS and architecture, under the names that registries use.
func family(platform string) [2]string {
	system, rest, _ := strings.Cut(platform, "/")
	architecture, _, _ := strings.Cut(rest, "/")
	switch architecture {
	case "x86_64":
		architecture = "amd64"
	case "aarch64":
		architecture = "arm64"
	case "i386":
		architecture = "386"
	}
	return [2]string{system, architecture}
}

func (*execution) Close() error { return nil }
