package ociimage

import (
	"path"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
)

const (
	defaultDockerfile                = "Dockerfile"
	contextField      digest.Pointer = "/context/path"
)

// engine names the program that builds.
type engine string

// docker is the default. The others, buildah and podman, take the same arguments as each other.
const docker engine = "docker"

// spec is a unit's own fields.
type spec struct {
	Context struct {
		Path string `json:"path"`
	} `json:"context"`
	Dockerfile string       `json:"dockerfile"`
	Target     string       `json:"target"`
	Repository string       `json:"repository"`
	Platforms  []string     `json:"platforms"`
	BuildArgs  digest.Value `json:"buildArgs"`
	Tags       []string     `json:"tags"`
	Cache      struct {
		From digest.Value `json:"from"`
		To   digest.Value `json:"to"`
	} `json:"cache"`
	Builder      string           `json:"builder"`
	Engine       engine           `json:"engine"`
	RegistryAuth map[string]login `json:"registryAuth"`

	// context and dockerfile are the two paths from the worktree root.
	context, dockerfile string
}

// login names the secrets that open one registry.
type login struct {
	UsernameSecret string `json:"usernameSecret"`
	PasswordSecret string `json:"passwordSecret"`
}

func readSpec(fields digest.Value, project driver.Files) (spec, finding.List) {
	s, err := digest.Decode[spec](fields)
	if err != nil {
		return spec{}, finding.From(err, CodeSpec)
	}
	if s.Engine == "" {
		s.Engine = docker
	}
	if s.context, err = project.Resolve(s.Context.Path); err != nil {
		return spec{}, inField(err, contextField)
	}
	s.dockerfile = path.Join(s.context, defaultDockerfile)
	if s.Dockerfile != "" {
		if s.dockerfile, err = (driver.Files{Project: s.context}).Resolve(s.Dockerfile); err != nil {
			return spec{}, inField(err, "/dockerfile")
		}
	}
	return s, nil
}

func inField(err error, field digest.Pointer) finding.List {
	return finding.List{finding.From(err, CodeSpec)[0].InField(string(field))}
}

// keyFields leaves out what only says how the image is built: engine, builder and cache.
func (s spec) keyFields(written digest.Value, project driver.Files) digest.Value {
	fields := map[string]digest.Value{
		"context":    digest.Object(map[string]digest.Value{"path": digest.String(project.Display(s.context))}),
		"repository": digest.String(s.Repository),
	}
	if s.dockerfile != path.Join(s.context, defaultDockerfile) {
		fields["dockerfile"] = digest.String(project.Display(s.dockerfile))
	}
	if s.Target != "" {
		fields["target"] = digest.String(s.Target)
	}
	for name, collection := range map[string]digest.Value{
		"platforms":    digest.Strings(asSet(s.Platforms)),
		"tags":         digest.Strings(asSet(s.Tags)),
		"buildArgs":    s.BuildArgs,
		"registryAuth": written.Field("registryAuth"),
	} {
		if collection.Len() > 0 {
			fields[name] = collection
		}
	}
	return digest.Object(fields)
}

// oneOrMany reads a field that holds a text or a list of them.
func oneOrMany(field digest.Value) []string {
	if field.Type() == digest.TypeString {
		return []string{field.Text()}
	}
	var texts []string
	for _, item := range field.Items() {
		texts = append(texts, item.Text())
	}
	return texts
}
