// Package ociimage is the driver of the OciImage kind, which builds a container
// image with docker, buildah or podman, and pushes it.
//
// The digest that it publishes is one that the registry has served as a
// manifest. Every engine gets the same context, so the choice of engine stays
// out of the key. No password is ever on a command line, or in a file that
// outlives the run.
package ociimage

import (
	_ "embed"
	"io/fs"
	"os/exec"
	"path"
	"slices"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
)

// artifactName is the one artifact that the kind publishes.
const artifactName = "image"

//go:embed schema.json
var schema []byte

// Driver returns the driver of the OciImage kind.
func Driver() driver.Driver { return kind{} }

type kind struct{}

func (kind) Info() driver.Info {
	return driver.Info{Kind: "OciImage", Schema: schema, Behaviour: 1, ReferenceField: "buildArgs", Artifacts: []string{artifactName}, StaysLocal: true}
}

func (kind) Describe(fields digest.Value, project driver.Files) (driver.Description, finding.List) {
	s, faults := readSpec(fields, project)
	if faults != nil {
		return driver.Description{}, faults
	}
	ignore, err := readIgnore(s, project)
	if err != nil {
		return driver.Description{}, finding.From(err, CodeSpec)
	}
	var secrets []string
	for _, login := range s.RegistryAuth {
		secrets = append(secrets, login.UsernameSecret, login.PasswordSecret)
	}
	dockerfile := driver.Input{Path: s.dockerfile, Field: "/dockerfile"}
	if s.Dockerfile == "" {
		dockerfile.Field = contextField
	}
	return driver.Description{
		KeyFields: s.keyFields(fields, project),
		Inputs: driver.Inputs{
			Globs:  []driver.Input{{Path: path.Join(driver.QuoteGlob(s.context), "**"), Field: contextField}},
			Ignore: ignore,
			Files:  []driver.Input{dockerfile},
		},
		Secrets:    asSet(secrets),
		Repeatable: true,
		Verifies:   true,
		Remains:    "the images and tags pushed to " + s.Repository,
	}, nil
}

func (kind) Inspect(request driver.InspectRequest) (driver.Scope, finding.List) {
	s, faults := readSpec(request.Fields, request.Project)
	if faults != nil {
		return driver.Scope{}, faults
	}
	faults = s.check()
	if info, err := fs.Stat(request.Project.FS, s.context); err != nil || !info.IsDir() {
		faults = append(faults, invalid(contextField, "the context %q is not a folder of the source tree", s.Context.Path).
			WithHint("correct the path; a folder counts only if it holds a file that Git does not ignore"))
	}
	if len(request.Outputs) > 0 {
		faults = append(faults, invalid("/outputs", "an OciImage has no outputs").
			WithHint("remove them, and refer to its artifact: {fromUnit: {unit: NAME, artifact: %s, pointer: /reference}}", artifactName))
	}
	return driver.Scope{}, faults
}

// Folder implements driver.Housed.
func (kind) Folder(fields digest.Value, project driver.Files) string {
	s, _ := readSpec(fields, project) // Describe reports its faults
	return s.context
}

func (kind) Probe(fields digest.Value) error {
	program := docker
	if named, ok := fields.Lookup("engine"); ok {
		program = engine(named.Text())
	}
	if _, err := exec.LookPath(string(program)); err != nil {
		return finding.Errorf(CodeEngine, "the engine %s is not on PATH", program).
			WithHint("install it, or set engine to one of docker, buildah and podman").InField("/engine")
	}
	return nil
}

// asSet returns texts sorted, and each once.
func asSet(texts []string) []string { return slices.Compact(slices.Sorted(slices.Values(texts))) }
