package worker

import (
	"os"
	"path/filepath"
	"testing"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/testenv"
)

func TestAColonInTheCheckoutsPathIsRefusedOnlyBelowARepository(t *testing.T) {
	outer := testenv.TempDir(t)
	folders := driver.Folders{Worktree: filepath.Join(outer, "a:b", "tree")}
	if _, err := gitCeiling(folders, nil); err != nil {
		t.Errorf("with no repository above: %v", err)
	}
	if err := os.Mkdir(filepath.Join(outer, ".git"), 0o700); err != nil {
		t.Fatal(err)
	}
	if _, err := gitCeiling(folders, nil); !finding.From(err, finding.Internal).Has(CodeWorkerSetup) {
		t.Errorf("below a repository: %v", err)
	}
}
