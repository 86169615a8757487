package e2e

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"nyl/internal/testenv"
	"nyl/test/harness"
)

func TestQuickstartDemo(t *testing.T) {
	t.Parallel()
	demo := exec.Command(filepath.Join(testenv.Root(t), "examples", "quickstart", "demo.sh"))
	demo.Env = append(harness.Environ(t), "CI=true")
	output, err := demo.CombinedOutput()
	if err != nil || !strings.HasSuffix(string(output), "\npostgres://10.0.1.10:6432/shop\n") {
		t.Fatalf("the demo must end with the edited port (%v):\n%s", err, output)
	}
}
