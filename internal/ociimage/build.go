package ociimage

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
)

// build is one engine's run, from a checkout to an image in the registry.
type build struct {
	spec
	folders driver.Folders
	host    driver.Host
	// image is the repository under the key's tag.
	image name.Tag
	// env is given to every call of the engine.
	env      []string
	warnings finding.List
}

// run builds and pushes, and returns the digest that the engine says it pushed.
func (b *build) run(ctx context.Context) (digest.Digest, error) {
	push := b.withBuildah
	if b.Engine == docker {
		push = b.withDocker
	}
	reported, err := push(ctx)
	if err != nil {
		return "", err
	}
	pushed, err := digest.ParseDigest(strings.TrimSpace(reported))
	if err != nil {
		return "", finding.Errorf(CodeEngine, "%s did not say which digest it pushed", b.Engine).
			WithHint("see its output; a newer version of it, or another engine, may do")
	}
	return pushed, nil
}

// buildWith runs a build command, to which it adds what all engines take alike.
func (b *build) buildWith(ctx context.Context, args ...string) error {
	args = append(args, "--file="+filepath.Join(b.folders.Worktree, b.dockerfile))
	if b.Target != "" {
		args = append(args, "--target="+b.Target)
	}
	if len(b.Platforms) > 0 {
		args = append(args, "--platform="+strings.Join(asSet(b.Platforms), ","))
	}
	flags, env := passArguments(b.BuildArgs)
	args = slices.Concat(args, repeatFlag("--cache-from", b.Cache.From), flags, []string{"."})
	return b.step(ctx, "build", driver.Child{Args: args, Env: env, Output: b.host.Log})
}

// step runs the engine, which must succeed.
func (b *build) step(ctx context.Context, step string, child driver.Child) error {
	b.host.Report(driver.Progress{Step: step})
	exit, err := b.call(ctx, child)
	switch {
	case ctx.Err() != nil && err != nil:
		return err
	case err != nil:
		return finding.Errorf(CodeEngine, "the engine %s can't be started: %v", b.Engine, err).WithHint("mend its installation, or choose another engine")
	case !exit.Success():
		return finding.Errorf(CodeBuild, "%s %s %s", b.Engine, step, exit).
			WithHint("see its output; variables such as DOCKER_HOST reach it only by env.passthrough, and logins by registryAuth")
	}
	return nil
}

// succeeds runs the engine for its status alone.
func (b *build) succeeds(ctx context.Context, args ...string) bool {
	exit, err := b.call(ctx, driver.Child{Args: args, Output: io.Discard})
	return err == nil && exit.Success()
}

func (b *build) call(ctx context.Context, child driver.Child) (driver.Exit, error) {
	child.Args = append([]string{string(b.Engine)}, child.Args...)
	child.Dir = b.contextDir()
	child.Env = slices.Concat(child.Env, b.env)
	return driver.Run(ctx, child)
}

func (b *build) contextDir() string { return filepath.Join(b.folders.Worktree, b.context) }

func (b *build) privateFile(name string) string { return filepath.Join(b.folders.Private, name) }

func repeatFlag(flag string, field digest.Value) []string {
	var flags []string
	for _, value := range oneOrMany(field) {
		flags = append(flags, flag+"="+value)
	}
	return flags
}

// passArguments names build arguments in flags and gives their values by the
// environment, where other users of the machine can't read them. A null one is
// left to the Dockerfile's default.
func passArguments(arguments digest.Value) (flags, env []string) {
	for name, value := range arguments.Fields() {
		switch pair := name + "=" + value.Text(); {
		case value.IsZero():
		case steersEngine(name):
			flags = append(flags, "--build-arg="+pair)
		default:
			flags = append(flags, "--build-arg="+name)
			env = append(env, pair)
		}
	}
	return flags, env
}

// steersEngine reports whether a variable of this name could act on the engine
// itself, or on a credential helper, and not only on the Dockerfile.
func steersEngine(name string) bool {
	if _, admitted := os.LookupEnv(name); admitted {
		return true
	}
	name = strings.ToUpper(name)
	switch name {
	case "PATH", "HOME", "PWD", "TMPDIR", "GODEBUG", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "ALL_PROXY",
		"REGISTRY_AUTH_FILE", "STORAGE_DRIVER", "STORAGE_OPTS", "CONTAINER_HOST", "CONTAINER_CONNECTION", "AWS_PROFILE":
		return true
	}
	family, _, _ := strings.Cut(name, "_")
	return slices.Contains([]string{"DOCKER", "BUILDX", "BUILDKIT", "BUILDAH", "PODMAN", "CONTAINERS", "XDG", "LD", "DYLD", "SSL"}, family)
}
