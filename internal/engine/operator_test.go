package engine

import (
	"strings"
	"testing"
)

func TestTheActorIsWhoLetTheJobRun(t *testing.T) {
	for environ, want := range map[string]string{
		"GITHUB_ACTOR=author": "author",
		"GITHUB_ACTOR=author GITHUB_TRIGGERING_ACTOR=releaser":        "releaser",
		"BUILDKITE_BUILD_CREATOR=author BUILDKITE_UNBLOCKER=":         "author",
		"BUILDKITE_BUILD_CREATOR=author BUILDKITE_UNBLOCKER=releaser": "releaser",
	} {
		if got := (&Engine{Environ: strings.Fields(environ)}).identify(t.Context(), nil); got != want {
			t.Errorf("%s: got %q, want %q", environ, got, want)
		}
	}
}
