package scaffold_test

import (
	"os"
	"path/filepath"
	"testing"
)

func TestModulesBehindLinksAreCovered(t *testing.T) {
	repo := repository(t, map[string]string{
		"app/main.tf":             backend("http", "") + `module "names" { source = "../linked" }`,
		"app/.terraform.lock.hcl": "",
		"lib/names/main.tf":       `module "inner" { source = "../inner" }`,
		"lib/inner/main.tf":       "",
	})
	if err := os.Symlink("lib/names", filepath.Join(repo.Dir, "linked")); err != nil {
		t.Fatal(err)
	}
	_, units := adopt(t, repo)
	if _, faults := inspect(t, repo, units["app"]); len(units) != 1 || len(faults) > 0 {
		t.Errorf("%d units, findings %v", len(units), faults)
	}
}
