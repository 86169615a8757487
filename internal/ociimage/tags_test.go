package ociimage

import (
	"net/http"
	"strings"
	"sync"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"nyl/internal/digest"
	"nyl/internal/driver"
)

// immutableTags makes a registry refuse a second push of any tag.
func immutableTags(next http.Handler) http.Handler {
	var pushed sync.Map
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPut && strings.Contains(r.URL.Path, "/manifests/") {
			if _, again := pushed.LoadOrStore(r.URL.Path, true); again {
				http.Error(w, "the tag is immutable", http.StatusBadRequest)
				return
			}
		}
		next.ServeHTTP(w, r)
	})
}

func TestNoTagIsPushedTwice(t *testing.T) {
	r := openAgainst(t, immutableTags(emptyRegistry()), driver.Request{}).registry
	hex := strings.Repeat("a", 64)
	first, rebuilt := must(random.Image(16, 1)), must(random.Image(16, 1))
	for i, build := range []struct {
		image     v1.Image
		published string
		tags      []string
	}{{first, "", []string{"v1"}}, {first, "", []string{"v1"}}, {rebuilt, "-3", nil}, {rebuilt, "-3", nil}} {
		tags := r.keyTags(t.Context(), digest.Key("sha256:"+hex))
		if err := remote.Write(r.repository.Tag(tags.free), build.image); err != nil {
			t.Fatalf("build %d: %v", i, err)
		}
		if err := r.tag(t.Context(), must(remote.Get(r.repository.Tag(tags.free))), build.tags); err != nil {
			t.Errorf("build %d: %v", i, err)
		}
		if got := tags.naming(digest.Digest(must(build.image.Digest()).String())); got != "nyl-"+hex+build.published {
			t.Errorf("build %d is published as %s", i, got)
		}
	}
}
