package git

import "testing"

func TestOnlyAGitWithoutFsyncIsWarnedOf(t *testing.T) {
	for version, old := range map[string]bool{
		"git version 2.31.1": true, "git version 2.35.8": true, "git version 2.36.0": false,
		"git version 2.39.5 (Apple Git-154)": false, "git version 3.0.0": false,
	} {
		if got := durabilityOf(version); got.Has(CodeOld) != old || got.HasErrors() {
			t.Errorf("%s: got %v", version, got)
		}
	}
}
