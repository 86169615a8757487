package ociimage

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/lazy"
)

// pushSummary is the last line of docker push. An image's RepoDigests would not
// do: it lists every manifest that the image was ever pushed as, in no order.
var pushSummary = lazy.Regexp(`digest: (\S+) size: `)

func (b *build) withDocker(ctx context.Context) (string, error) {
	if b.succeeds(ctx, "buildx", "version") {
		return b.withBuildx(ctx)
	}
	if err := ctx.Err(); err != nil {
		return "", err
	}
	return b.withoutBuildx(ctx)
}

func (b *build) withBuildx(ctx context.Context) (string, error) {
	// An attestation holds the time of the build, so the same image would get a new
	// digest each time. Older versions know no flag for this.
	b.env = append(b.env, "BUILDX_NO_DEFAULT_ATTESTATIONS=1")
	file := b.privateFile("metadata.json")
	// Without --push, the metadata's digest is an image id.
	args := []string{"buildx", "build", "--push", "--progress=plain", "--metadata-file=" + file, "--tag=" + b.image.Name()}
	if b.Builder != "" {
		args = append(args, "--builder="+b.Builder)
	}
	if err := b.buildWith(ctx, slices.Concat(args, repeatFlag("--cache-to", b.Cache.To))...); err != nil {
		return "", err
	}
	var metadata struct {
		Digest string `json:"containerimage.digest"`
	}
	content, _ := os.ReadFile(file) // run reports a digest that is lacking, for whatever reason
	_ = json.Unmarshal(content, &metadata)
	return metadata.Digest, nil
}

func (b *build) withoutBuildx(ctx context.Context) (string, error) {
	const hint = "install docker's buildx plugin"
	switch {
	case b.Builder != "":
		return "", finding.Errorf(CodeEngine, "builder is set, but docker has no buildx").WithHint(hint).InField("/builder")
	case len(asSet(b.Platforms)) > 1:
		return "", finding.Errorf(CodeEngine, "docker builds for several platforms only with buildx").WithHint(hint).InField("/platforms")
	case len(oneOrMany(b.Cache.To)) > 0:
		b.warnings = append(b.warnings, finding.Warnf(CodeEngine, "cache.to was not written: docker has no buildx").WithHint(hint).InField("/cache/to"))
	}
	if err := b.placeIgnoreFile(); err != nil {
		return "", err
	}
	if err := b.buildWith(ctx, "build", "--tag="+b.image.Name()); err != nil {
		return "", err
	}
	var said strings.Builder
	if err := b.step(ctx, "push", driver.Child{Args: []string{"push", b.image.Name()}, Output: io.MultiWriter(&said, b.host.Log)}); err != nil {
		return "", err
	}
	if match := pushSummary().FindStringSubmatch(said.String()); match != nil {
		return match[1], nil
	}
	return "", nil
}

// placeIgnoreFile puts the Dockerfile's own ignore file where docker's older
// builder looks, which would otherwise copy files that are not in the key.
func (b *build) placeIgnoreFile() error {
	name, content, err := ignoreFile(b.spec, os.DirFS(b.folders.Worktree))
	if name != b.dockerfile+ignoreName || err != nil {
		return err
	}
	file := filepath.Join(b.contextDir(), ignoreName)
	if err := os.RemoveAll(file); err != nil { // it may be a link
		return err
	}
	return os.WriteFile(file, content, 0o600)
}
