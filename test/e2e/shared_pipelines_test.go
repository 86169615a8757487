package e2e

import (
	"os/exec"
	"path/filepath"
	"testing"

	"nyl/internal/testenv"
)

// The pipelines' commands are run in test/integration, on each forge.
func TestTheExampleWorkflowsPassActionlint(t *testing.T) {
	t.Parallel()
	lint := exec.Command(testenv.Tool(t, "actionlint"), "github-actions.yml", "gitea-actions.yml")
	lint.Dir = filepath.Join(testenv.Root(t), "examples", "ci")
	if out, err := lint.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}
