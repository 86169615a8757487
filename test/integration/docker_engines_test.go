//go:build integration

package integration

import (
	"archive/tar"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"nyl/test/harness"
)

const imageManifest = `apiVersion: units.gitops.nyl/v1
kind: OciImage
metadata: {name: app}
spec:
  engine: %[1]s
  context: {path: app}
  dockerfile: build/app.Dockerfile
  target: wanted
  repository: %[2]s/team/app
  platforms: [%[3]s]
  tags: [latest]
  buildArgs: {TEXT: 'a=b ${HOME} "c"', NUMBER: 9007199254740993, HOME: /elsewhere, UNSET: null}
  registryAuth: {'%[2]s': {usernameSecret: user, passwordSecret: password}}
  env: {passthrough: ['DOCKER_*', 'CONTAINERS_*']}
`

const imageDockerfile = `FROM scratch AS wanted
ARG TEXT
ARG NUMBER
ARG HOME
ARG UNSET=default
LABEL arguments="$TEXT|$NUMBER|$HOME|$UNSET"
COPY data /
FROM wanted
LABEL arguments=wrong-stage
`

var registryLogin = remote.WithAuth(&authn.Basic{Username: registryUser, Password: registryPassword})

func TestDockerEnginesPushWithAPassword(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, engine string
		platforms    []string
	}{
		{"buildx", "docker", nil},
		{"without-buildx", "docker", nil},
		{"buildah", "buildah", nil},
		{"buildah-two-platforms", "buildah", []string{"linux/amd64", "linux/arm64"}},
		{"podman", "podman", nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			p := newImageProject(t, fmt.Sprintf(imageManifest, c.engine, startImageRegistry(t, true), strings.Join(c.platforms, ",")))
			if c.engine == "docker" {
				p.Setenv(startDockerEngine(t).environ(c.name == "buildx")...)
			} else {
				p.Setenv(containersEnviron(t)...)
			}

			p.Write("secrets/password", "not-the-password")
			p.JSON(3, "reconcile").WantStates("app=failed")
			p.Write("secrets/password", registryPassword)
			checkNoPasswordLeft(t, p, p.Run("reconcile").Want(0))
			reference := checkPushedImage(t, p, c.platforms)

			p.JSON(0, "verify")
			if err := remote.Delete(reference, registryLogin); err != nil {
				t.Fatal(err)
			}
			p.JSON(2, "verify").WantStates("app=drifted")
			p.JSON(0, "reconcile", "--refresh").WantExecuted("app")
			checkPushedImage(t, p, c.platforms)
		})
	}
}

// newImageProject has three ignore files, of which only the Dockerfile's own may count.
func newImageProject(t *testing.T, manifest string) *harness.Project {
	t.Helper()
	p := harness.NewProject(t)
	p.Write("nyl.toml", fmt.Sprintf("[secrets]\nprovider = \"command\"\ncommand = [\"sh\", \"-c\", 'cat \"$0/$1\"', %q]\n", p.Dir+"/secrets"))
	p.Write(".gitignore", "/secrets/\n")
	p.Write("secrets/user", registryUser)
	p.Write("app.yaml", manifest)
	p.Write("app/build/app.Dockerfile", imageDockerfile)
	p.Write("app/build/app.Dockerfile.dockerignore", "data/ignored\n")
	p.Write("app/.dockerignore", "data/kept\n")
	p.Write("app/.containerignore", "data/kept\n")
	p.Write("app/data/kept", "kept\n")
	p.Write("app/data/ignored", "ignored\n")
	p.Commit("Add the image")
	return p
}

// checkNoPasswordLeft looks in the run's output, in Git, and in every folder that the run could write.
func checkNoPasswordLeft(t *testing.T, p *harness.Project, run harness.Result) {
	t.Helper()
	places := map[string]string{"the output": run.String(), "Git": p.Git("log", "--all", "--patch")}
	for _, variable := range []string{"HOME", "TMPDIR", "NYL_RUN_DIR", "DOCKER_CONFIG"} {
		// A folder that is not there holds nothing.
		_ = filepath.WalkDir(p.Getenv(variable), func(file string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				content, _ := os.ReadFile(file)
				places[file] = string(content)
			}
			return nil
		})
	}
	for place, text := range places {
		for _, secret := range []string{registryPassword, base64.StdEncoding.EncodeToString([]byte(registryUser + ":" + registryPassword))} {
			if strings.Contains(text, secret) {
				t.Errorf("%s is in %s:\n%s", secret, place, text)
			}
		}
	}
}

// checkPushedImage compares the artifact with what the registry serves.
func checkPushedImage(t *testing.T, p *harness.Project, platforms []string) name.Digest {
	t.Helper()
	var artifact struct {
		Repository, Digest, Reference string
		Platforms, Tags               []string
	}
	if err := json.Unmarshal([]byte(p.Run("get", "artifact", "app/image").Want(0).Stdout), &artifact); err != nil {
		t.Fatal(err)
	}
	reference, err := name.NewDigest(artifact.Reference)
	if err != nil || artifact.Reference != artifact.Repository+"@"+artifact.Digest || len(artifact.Tags) != 2 ||
		len(artifact.Platforms) == 0 || platforms != nil && !slices.Equal(artifact.Platforms, platforms) {
		t.Fatalf("the artifact is %+v (%v)", artifact, err)
	}
	for _, tag := range artifact.Tags {
		if served, err := remote.Head(reference.Tag(tag), registryLogin); err != nil || served.Digest.String() != artifact.Digest {
			t.Errorf("tag %s is %v (%v), want %s", tag, served, err, artifact.Digest)
		}
	}
	image, err := remote.Image(reference, registryLogin)
	if err != nil {
		t.Fatal(err)
	}
	checkImageContent(t, image)
	return reference
}

func checkImageContent(t *testing.T, image v1.Image) {
	t.Helper()
	config, err := image.ConfigFile()
	if err != nil {
		t.Fatal(err)
	}
	if got, want := config.Config.Labels["arguments"], `a=b ${HOME} "c"|9007199254740993|/elsewhere|default`; got != want {
		t.Errorf("the build saw the arguments %s, want %s", got, want)
	}
	content := mutate.Extract(image)
	defer content.Close()
	var files []string
	archive := tar.NewReader(content)
	for header, err := archive.Next(); err == nil; header, err = archive.Next() {
		if header.Typeflag == tar.TypeReg {
			files = append(files, fmt.Sprintf("%s %o", strings.TrimPrefix(header.Name, "/"), header.Mode&0o777))
		}
	}
	if !slices.Equal(files, []string{"kept 644"}) {
		t.Errorf("the image holds %q, want only kept, readable by all", files)
	}
}
