package ociimage

import (
	"cmp"
	"context"
	"fmt"

	"github.com/google/go-containerregistry/pkg/v1/remote"

	"nyl/internal/digest"
)

// keyTags is the tags under which builds of one execution key are pushed: the
// first as nyl-KEY, and later ones as nyl-KEY-2 and so on. No tag is pushed twice,
// since a registry with immutable tags would refuse that.
type keyTags struct {
	// free is the first that the repository lacks.
	free string
	// taken holds the first tag of each earlier build's image.
	taken map[digest.Digest]string
}

// naming returns the tag to publish for what was pushed. A build that gave an
// earlier image again keeps that one's tag, so that its artifact stays the same.
func (k keyTags) naming(pushed digest.Digest) string { return cmp.Or(k.taken[pushed], k.free) }

// mostBuilds bounds the search for a free tag, in a registry that has an answer for every name.
const mostBuilds = 10_000

func (r registry) keyTags(ctx context.Context, key digest.Key) keyTags {
	first := "nyl-" + digest.Digest(key).Hex()
	tags := keyTags{free: first, taken: map[digest.Digest]string{}}
	for next := 2; next <= mostBuilds; next++ {
		image := r.taggedAs(ctx, tags.free)
		if image == "" {
			break
		}
		tags.taken[image] = cmp.Or(tags.taken[image], tags.free)
		tags.free = fmt.Sprintf("%s-%d", first, next)
	}
	return tags
}

// taggedAs returns the digest that a tag names, or "" if the registry gives none.
// Before a repository's first push, some registries deny the question. So any
// failure counts as a free tag, and the push that follows has the final say.
func (r registry) taggedAs(ctx context.Context, tag string) digest.Digest {
	manifest, err := remote.Get(r.repository.Tag(tag), r.options(ctx)...)
	if err != nil {
		return ""
	}
	return digest.Digest(manifest.Digest.String())
}

// tag points tags at a manifest, less those that name it already.
func (r registry) tag(ctx context.Context, manifest *remote.Descriptor, tags []string) error {
	for _, tag := range tags {
		if string(r.taggedAs(ctx, tag)) == manifest.Digest.String() {
			continue
		}
		if err := remote.Tag(r.repository.Tag(tag), manifest, r.options(ctx)...); err != nil {
			return r.failed("set the tag "+tag, err)
		}
	}
	return nil
}
