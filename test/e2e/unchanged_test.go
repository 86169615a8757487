package e2e

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"nyl/internal/testenv"
	"nyl/test/harness"
)

// recordToolCalls puts a wrapper before the real tool, and returns a function
// that gives the subcommands started since it was last called.
func recordToolCalls(t *testing.T, p *harness.Project, tool harness.Tool) func() []string {
	t.Helper()
	dir := testenv.TempDir(t)
	log := filepath.Join(dir, "calls")
	wrapper := fmt.Sprintf("#!/bin/sh\necho \"$1\" >>'%s'\nexec '%s' \"$@\"\n", log, testenv.Tool(t, tool.Program))
	if err := os.WriteFile(filepath.Join(dir, tool.Program), []byte(wrapper), 0o755); err != nil {
		t.Fatal(err)
	}
	p.Setenv("PATH=" + dir + string(os.PathListSeparator) + p.Getenv("PATH"))
	seen := 0
	return func() []string {
		content, _ := os.ReadFile(log) // absent until the first call
		calls := strings.Fields(string(content[seen:]))
		seen = len(content)
		return calls
	}
}

// fileStamps returns the size and time of every file and folder that nyl could write.
func fileStamps(t *testing.T, p *harness.Project) map[string]string {
	t.Helper()
	stamps := map[string]string{}
	for _, root := range []string{p.Dir, p.Getenv("HOME"), p.Getenv("NYL_STATE_DIR"), p.Getenv("NYL_RUN_DIR"), p.Getenv("TMPDIR")} {
		err := filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
			if err == nil {
				stamps[path] = fmt.Sprint(info.Size(), info.ModTime())
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return stamps
}

func TestAnUnchangedRunStartsNoToolAndWritesNothing(t *testing.T) {
	t.Parallel()
	harness.ForEachTool(t, func(t *testing.T, tool harness.Tool) {
		p := harness.NewProject(t)
		calls := recordToolCalls(t, p, tool)
		p.WriteModule("db", `output "id" { value = "one" }`)
		p.Write("units.yaml", tool.Unit("db", "outputs: {id: {type: string}}")+
			harness.Manifest("Command", "migrate", "command: [cue, count, migrate]", "values: {id: {fromUnit: {unit: db, output: id}}}"))
		p.Commit("Add the units")
		p.JSON(0, "reconcile").WantExecuted("db", "migrate")
		if len(calls()) == 0 {
			t.Fatal("the wrapper saw no call")
		}

		p.Write("README", "unrelated")
		p.Commit("Add a README")
		before := fileStamps(t, p)
		for _, command := range []string{"reconcile", "plan", "status"} {
			p.JSON(0, command).WantStates("db=current", "migrate=current").WantExecuted()
		}
		if started := calls(); len(started) > 0 {
			t.Errorf("the tool was started: %v", started)
		}
		after := fileStamps(t, p)
		written := maps.Clone(after)
		maps.DeleteFunc(written, func(path, stamp string) bool { return before[path] == stamp })
		if len(written) > 0 || len(after) != len(before) {
			t.Errorf("%d files became %d, and these were written: %v", len(before), len(after), written)
		}
	})
}

func TestAnEmptyPlanIsAppliedOnlyToCreateTheState(t *testing.T) {
	t.Parallel()
	harness.ForEachTool(t, func(t *testing.T, tool harness.Tool) {
		p := harness.NewProject(t)
		calls := recordToolCalls(t, p, tool)
		p.Write("units.yaml", tool.Unit("empty"))
		for i, wantApply := range []bool{true, false} {
			p.WriteModule("empty", fmt.Sprintf("# Edition %d.\n", i))
			p.Commit("Edit a comment")
			p.JSON(0, "reconcile").WantExecuted("empty").WantStates("empty=current")
			if started := calls(); slices.Contains(started, "apply") != wantApply {
				t.Errorf("run %d started %v", i, started)
			}
			if _, err := os.Stat(filepath.Join(p.Getenv("NYL_STATE_DIR"), "default-empty.tfstate")); err != nil {
				t.Error(err)
			}
		}
	})
}
