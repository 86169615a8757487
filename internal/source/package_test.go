package source

import (
	"testing"

	"nyl/internal/git"
)

// Manifests hold these digests, so a change would break every pin.
func TestAPackagesDigestNeverChanges(t *testing.T) {
	files := packageFiles{"main.tf": {git.ModeFile, []byte("a")}, "bin/run": {git.ModeExecutable, nil}, "link": {git.ModeSymlink, []byte("main.tf")}}
	if got := files.digest(); got != "sha256:58ef46508d288f0666b9842aa6cdc2e4c30c424dbc3b7c267661a023a58c6e40" {
		t.Errorf("got %s", got)
	}
}
