package e2e

import (
	"strings"
	"testing"

	"nyl/test/harness"
)

func TestARunRecordsItsIntentAndIsTheOnlyWriter(t *testing.T) {
	t.Parallel()
	p := harness.NewProject(t)
	p.Write("job.yaml", harness.Manifest("Command", "job", "command: [cue, count, job, wait, go]"))
	p.Commit("Add the job")

	first := p.Start("reconcile")
	first.WaitFor("the command to start", func() bool { return p.Runs("job") == 1 })
	if record := p.Git("show", "refs/nyl/main/default/state:units/job.json"); !strings.Contains(record, `"attempt"`) {
		t.Errorf("the command runs, and its record has no attempt:\n%s", record)
	}
	p.JSON(0, "status").WantStates("job=running")
	p.JSON(2, "reconcile").WantFinding("NYL-STATE-BUSY", "--wait-lease")

	second := p.Start("reconcile", "--wait-lease", "5m", "-o", "json")
	second.WaitFor("the second run to wait", func() bool { return strings.Contains(second.Stderr(), "waiting for the reconcile") })
	p.Raise("go")
	first.Wait().Want(0)
	second.Wait().Want(0).Report().WantStates("job=current").WantExecuted()
	if runs := p.Runs("job"); runs != 1 {
		t.Errorf("the command ran %d times, want once", runs)
	}
}
