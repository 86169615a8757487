package ociimage

import (
	"context"
	"os"
	"slices"

	"nyl/internal/driver"
)

// withBuildah drives buildah or podman.
func (b *build) withBuildah(ctx context.Context) (string, error) {
	// Left to themselves they prefer a .containerignore, of which the key knows nothing.
	_, patterns, err := ignoreFile(b.spec, os.DirFS(b.folders.Worktree))
	if err != nil {
		return "", err
	}
	ignore, digestFile := b.privateFile("ignore"), b.privateFile("digest")
	if err := os.WriteFile(ignore, patterns, 0o600); err != nil {
		return "", err
	}
	// With no time in it, the same image gets the same digest.
	args := slices.Concat([]string{"build", "--timestamp=0", "--ignorefile=" + ignore}, repeatFlag("--cache-to", b.Cache.To))
	if len(oneOrMany(b.Cache.From))+len(oneOrMany(b.Cache.To)) > 0 {
		args = append(args, "--layers")
	}

	local, push := b.image.Name(), []string{"push"}
	if len(asSet(b.Platforms)) > 1 {
		// A build adds to a list that exists, so one from an earlier run must go.
		local, push = "localhost/nyl-list:"+b.image.TagStr(), []string{"manifest", "push", "--all"}
		b.succeeds(ctx, "manifest", "rm", local)
		args = append(args, "--manifest="+local)
	} else {
		args = append(args, "--tag="+local)
	}
	if err := b.buildWith(ctx, args...); err != nil {
		return "", err
	}

	if isLoopback(b.image.RegistryStr()) {
		push = append(push, "--tls-verify=false")
	}
	push = append(push, "--digestfile="+digestFile, local, "docker://"+b.image.Name())
	if err := b.step(ctx, "push", driver.Child{Args: push, Output: b.host.Log}); err != nil {
		return "", err
	}
	pushed, _ := os.ReadFile(digestFile) // run reports a digest that is lacking, for whatever reason
	return string(pushed), nil
}
