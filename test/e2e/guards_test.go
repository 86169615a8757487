package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"nyl/internal/testenv"
	"nyl/test/harness"
)

// twoUnitsOnOneState has the unit first applied, and a second one whose state's address comes from its env.
func twoUnitsOnOneState(t *testing.T, env func(address string) string) *harness.Project {
	t.Helper()
	p, backend := harness.NewProject(t), testenv.StartStateServer(t)
	for _, name := range []string{"first", "second"} {
		p.WriteModule(name, `resource "terraform_data" "`+name+`" {}`)
		p.Write(name+"/backend.tf", "terraform {\n  backend \"http\" {}\n}\n")
	}
	p.Write("first.yaml", harness.Manifest("OpenTofu", "first", "source: {path: first}", "backend: {address: '"+backend.Address("one")+"'}"))
	p.Commit("Add the first unit")
	p.JSON(0, "reconcile")
	p.Setenv("TF_HTTP_ADDRESS=" + backend.Address("one"))
	p.Write("second.yaml", harness.Manifest("OpenTofu", "second", "source: {path: second}", "env: "+env(backend.Address("one"))))
	p.Commit("Add the second unit")
	return p
}

func TestAStateIsKnownByAnAddressInEnvValues(t *testing.T) {
	t.Parallel()
	p := twoUnitsOnOneState(t, func(address string) string { return "{values: {TF_HTTP_ADDRESS: '" + address + "'}}" })
	p.JSON(1, "reconcile").WantExecuted().WantFinding("NYL-SCOPE-CONFLICT", "first in default and second in default")
}

func TestAStateIsKnownByItsLineage(t *testing.T) {
	t.Parallel()
	p := twoUnitsOnOneState(t, func(string) string { return "{passthrough: [TF_HTTP_ADDRESS]}" })
	second := p.JSON(2, "reconcile", "--approve", "second").WantExecuted().Units["second"]
	if reasons := strings.Join(second.Reasons, "\n"); !strings.Contains(reasons, "the lineage that first in default has on record") {
		t.Errorf("the reasons are %s", reasons)
	}
}

func TestABranchThatForkedEarlierUndoesNothing(t *testing.T) {
	t.Parallel()
	origin := harness.NewProject(t)
	origin.Write("a.yaml", shellUnit("a", "cue count a"))
	origin.Commit("Add a")
	origin.Git("branch", "feature")
	origin.Write("b.yaml", shellUnit("b", "cue count b", "teardown: [cue, count, undo]"))
	origin.Commit("Add b")
	p := origin.Clone()
	p.JSON(0, "reconcile")
	p.Git("checkout", "--quiet", "feature")
	p.Write("README.md", "A branch.\n")
	p.Commit("Add a README")

	p.JSON(1, "reconcile", "--allow-teardown").WantFinding("NYL-SOURCE-ROLLBACK")
	for _, command := range []string{"plan", "status"} {
		report := p.JSON(0, command).WantStates("b=pending-teardown")
		if report.WantFinding("NYL-SOURCE-ROLLBACK"); strings.Contains(report.Result.Stdout, "--allow-teardown") {
			t.Errorf("a teardown is recommended by %s", report.Result)
		}
	}
	wantRunCounts(t, p, map[string]int{"undo": 0})
}

func TestAnOrderThatCannotBeJudgedStopsTheCommand(t *testing.T) {
	t.Parallel()
	origin := harness.NewProject(t)
	states := testenv.NewRepo(t)
	origin.Write("nyl.toml", "[state]\nrepository = '"+states.Dir+"'\n")
	fields := []string{"teardown: [cue, count, undo]", "verify: [cue]", "sync: {period: 1d}"}
	origin.Write("a.yaml", shellUnit("a", "cue count a", fields...))
	origin.Commit("Add a")
	origin.JSON(0, "state", "init")
	origin.JSON(0, "reconcile")
	origin.Write("a.yaml", shellUnit("a", "cue count a", append(fields, "approval: manual")...))
	origin.Commit("Ask for approval")
	p := origin.Clone("--depth=1", "--single-branch")
	p.Git("remote", "set-url", "origin", filepath.Join(t.TempDir(), "gone"))

	for _, command := range []string{"teardown --all --yes", "sync", "reconcile --allow-rollback"} {
		p.JSON(1, strings.Fields(command)...).WantExecuted().WantFinding("NYL-STATE-UNREACHABLE")
	}
	// Another source can't loosen the recorded rules, but it can tighten them.
	p.JSON(2, "teardown", "--all", "--yes", "--source", "HEAD").WantStates("a=awaiting-approval")
	wantRunCounts(t, p, map[string]int{"undo": 0})
}

func TestAnUntrackedManifestDoesNotTieAUnitToItsClone(t *testing.T) {
	t.Parallel()
	origin := harness.NewProject(t)
	origin.Write("nyl.toml", "[state]\nrepository = 'origin'\n")
	origin.Write("a.yaml", shellUnit("a", "cue count a", "teardown: [cue, count, undo]"))
	origin.Commit("Add a")
	p := origin.Clone()
	p.Write("mine.yaml", "apiVersion: gitops.nyl/v1\nkind: Environment\nmetadata: {name: mine}\n")
	p.JSON(0, "state", "init")
	p.JSON(0, "reconcile", "--worktree")
	origin.Clone().JSON(0, "teardown", "-e", "mine", "--all", "--yes").WantStates("a=removed")
}

func TestARescuedStateIsNamedUntilItIsPushedOrWaived(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	p, backend := refusingProject(t, harness.OpenTofu, countedResource)
	failed := p.JSON(3, "reconcile")
	file := stateFilePath.FindString(failed.WantFinding("NYL-STATE-RESCUED").Message)
	backend.RejectWrites(false)
	for _, report := range []harness.Report{failed, p.JSON(0, "status")} {
		if want := `"next": "nyl exec -u db --reason 'push the rescued state' -- state push ` + file; !strings.Contains(report.Result.Stdout, want) {
			t.Errorf("the push is not next in %s", report.Result)
		}
	}
	namesFile := func(report harness.Report) bool {
		return strings.Contains(strings.Join(report.Units["db"].Reasons, " "), file)
	}
	p.JSON(0, "resume", "-u", "db")
	if report := p.JSON(2, "reconcile").WantStates("db=awaiting-approval"); !namesFile(report) {
		t.Errorf("the review does not name the rescued file: %s", report.Result)
	}
	p.JSON(0, "resume", "-u", "db", "--reason", "it was deleted by hand")
	if report := p.JSON(2, "reconcile").WantStates("db=awaiting-approval"); namesFile(report) {
		t.Errorf("the review names a file that was given up: %s", report.Result)
	}
}

func TestExitStatusesThatAreNotWaiting(t *testing.T) {
	t.Parallel()
	p := harness.NewProject(t)
	p.Write("job.yaml", harness.Manifest("Command", "job", "command: [cue, count, job, wait, go]", "approval: manual"))
	p.Commit("Add the job")

	full, err := os.OpenFile(filepath.Join(p.Dir, "nyl.toml"), os.O_RDONLY, 0) // every write to it fails
	if err != nil {
		t.Fatal(err)
	}
	defer full.Close()
	lost := exec.CommandContext(t.Context(), harness.Binary(t), "reconcile", "-o", "json")
	lost.Dir, lost.Env, lost.Stdout = p.Dir, p.Environ(), full
	if _ = lost.Run(); lost.ProcessState.ExitCode() != 1 {
		t.Errorf("a report that can't be written gives %s", lost.ProcessState)
	}

	first := p.Start("reconcile", "--approve", "job")
	first.WaitFor("the command to start", func() bool { return p.Runs("job") == 1 })
	second := p.Start("reconcile", "--wait-lease", "5m", "-o", "json")
	second.WaitFor("the wait to begin", func() bool { return strings.Contains(second.Stderr(), "waiting for the reconcile") })
	second.SignalGroup(syscall.SIGINT)
	second.Wait().Want(4).Report().WantFinding("NYL-INTERRUPTED")
	p.Raise("go")
	first.Wait().Want(0)

	p.JSON(0, "status", "-e", "other", "-e", "default").WantFinding("NYL-USAGE", "only the last counts: default")
}
