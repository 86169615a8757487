package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"nyl/internal/testenv"
	"nyl/test/harness"
)

// TestTutorial runs the page's sh blocks in one shell. A text block is whole
// lines that the block before it prints, where … stands for anything.
func TestTutorial(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	page, err := os.ReadFile(filepath.Join(testenv.Root(t), "docs", "tutorial.md"))
	if err != nil {
		t.Fatal(err)
	}
	const divider = "--- next block ---"
	steps := regexp.MustCompile("(?s)```sh\n(.*?)```\n(?:\n```text\n(.*?)```)?").FindAllStringSubmatch(string(page), -1)
	if len(steps) == 0 {
		t.Fatal("the page has no commands")
	}
	var script strings.Builder
	for _, step := range steps {
		script.WriteString(step[1] + "echo '" + divider + "'\n")
	}
	shell := exec.Command("sh", "-ec", script.String())
	shell.Dir, shell.Env = testenv.TempDir(t), harness.Environ(t)
	output, err := shell.CombinedOutput()
	if err != nil {
		t.Fatalf("%v:\n%s", err, output)
	}
	printed := strings.Split(string(output), divider)
	for i, step := range steps {
		promised := strings.ReplaceAll(regexp.QuoteMeta(step[2]), "…", ".*")
		if !regexp.MustCompile("(?sm)^" + promised).MatchString(printed[i]) {
			t.Errorf("%sprinted:%s\nbut the page says:\n%s", step[1], printed[i], step[2])
		}
	}
}
