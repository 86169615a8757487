package e2e

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"nyl/test/harness"
)

// Go ends with status 2 when it runs out of memory, and to a pipeline that means "waiting".
func TestInputPastALimitIsRefusedWithinThreeGigabytes(t *testing.T) {
	t.Parallel()
	if os.Getenv("NYL_TEST_RACE") != "" {
		t.Skip("the race detector maps more memory than the cap allows")
	}
	for name, c := range map[string]struct{ units, module, code, text string }{
		"variants of aliases": {
			units: countedUnit("values: "+aliasesOfAliases(5), "variants: ["+strings.Repeat("x, ", 200)+"]"),
			code:  "NYL-MANIFEST-LIMIT", text: "expand beyond the limit",
		},
		"brackets in HCL": {
			units: harness.OpenTofu.Unit("a"), module: "locals { a = " + nestedLists(200_000) + " }",
			code: "NYL-TOFU-SYNTAX", text: "500",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := harness.NewProject(t)
			p.Write("units.yaml", c.units)
			p.WriteModule("a", c.module)

			// Linux counts every private writable mapping as data, and so all of Go's heap and stacks.
			capped := exec.Command("sh", "-c", `ulimit -d 3000000 && exec nyl reconcile --worktree -o json`)
			var stderr strings.Builder
			capped.Dir, capped.Env, capped.Stderr = p.Dir, p.Environ(), &stderr
			stdout, err := capped.Output()
			if capped.ProcessState.ExitCode() != 1 {
				t.Fatalf("want exit 1, got %v: %s%.2000s", err, stdout, &stderr)
			}
			report, err := harness.ParseReport(string(stdout))
			if err != nil {
				t.Fatal(err)
			}
			if _, err := report.Find(c.code, c.text); err != nil {
				t.Error(err)
			}
		})
	}
}
