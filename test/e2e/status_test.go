package e2e

import (
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"nyl/test/harness"
)

// followStatus checks a unit's state and reason in `nyl status`, and pastes the
// command that it names into a shell.
func followStatus(t *testing.T, p *harness.Project, name, state, reason string) {
	t.Helper()
	status := p.Run("status").Want(0)
	found := regexp.MustCompile(`(?m)^` + name + `: ` + state + `\n((?:  .*\n)*?)  next: (nyl .*)`).FindStringSubmatch(status.Stdout)
	if found == nil || !strings.Contains(found[1], reason) {
		t.Fatalf("want %s to be %s because %q, with a next command: %s", name, state, reason, status)
	}
	shell := exec.Command("sh", "-c", found[2])
	shell.Dir, shell.Env = p.Dir, p.Environ()
	if output, err := shell.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", found[2], err, output)
	}
}

func TestStatusLeadsOutOfEveryStateOfADeclaredUnit(t *testing.T) {
	t.Parallel()
	p := harness.NewProject(t)
	// A second environment shows whether the commands name theirs.
	p.Write("environments.yaml", "apiVersion: gitops.nyl/v1\nkind: Environment\nmetadata: {name: one}\nspec: {}\n---\n"+
		"apiVersion: gitops.nyl/v1\nkind: Environment\nmetadata: {name: two}\nspec: {}\n")
	p.Setenv("NYL_ENVIRONMENT=two")
	p.Write("units.yaml",
		harness.Manifest("Command", "db", "command: [cue, print, d1, fail-if, broken, lower, drift]", "verify: [cue, drift-if, drift]")+
			harness.Manifest("Command", "app", "command: [cue, print, a1]", "dependsOn: [db]"))
	p.Commit("Add units")
	settled := func() { t.Helper(); p.Run("status", "--detailed-exitcode").Want(0) }

	followStatus(t, p, "app", "due", "waits for db")
	settled()

	p.Replace("units.yaml", "d1", "d2")
	p.Commit("Edit db")
	followStatus(t, p, "db", "due", "command")
	settled()

	p.Run("hold", "-u", "db", "--reason", "a freeze").Want(0)
	followStatus(t, p, "db", "held", "a freeze")
	settled()

	p.Raise("drift")
	p.Run("verify").Want(2)
	followStatus(t, p, "db", "drifted", "drift")
	settled()

	p.Raise("broken")
	p.Replace("units.yaml", "d2", "d3")
	p.Replace("units.yaml", "a1", "a2")
	p.Commit("Edit both")
	p.Run("reconcile").Want(3)
	p.Lower("broken")
	if status := p.Run("status", "-u", "app").Stdout; !strings.Contains(status, "app: blocked\n  it waits for db") || !strings.Contains(status, "next: nyl ") {
		t.Errorf("a blocked unit must name its cause:\n%s", status)
	}
	followStatus(t, p, "db", "failed", "its last run failed")
	followStatus(t, p, "app", "due", "waits for db")
	settled()
}

func TestStatusLeadsOutOfEveryStateOfAUnitThatLeft(t *testing.T) {
	t.Parallel()
	p := harness.NewProject(t)
	p.Write("units.yaml",
		harness.Manifest("Command", "gone", "command: [cue]", "teardown: [cue, count, gone]")+
			harness.Manifest("Command", "kept", "command: [cue]", "teardown: [cue, count, kept]", "deletionPolicy: Retain"))
	p.Commit("Add units")
	p.Run("reconcile").Want(0)
	p.Write("units.yaml", "")
	p.Commit("Remove them")

	followStatus(t, p, "gone", "pending-teardown", "no longer declared")
	followStatus(t, p, "kept", "retained", "Retain")
	if p.JSON(0, "status").WantStates("gone=", "kept="); strings.Join(p.Journal(), " ") != "gone" {
		t.Errorf("torn down: %v", p.Journal())
	}
}

func TestStatusLeadsOutOfAKilledRun(t *testing.T) {
	t.Parallel()
	p := harness.NewProject(t)
	p.Write("units.yaml", harness.Manifest("Command", "db", "command: [cue, count, db, wait, go]"))
	p.Commit("Add db")
	run := p.Start("reconcile")
	run.WaitFor("the command", func() bool { return p.Runs("db") == 1 })
	followStatus(t, p, "db", "running", "under way")

	run.Signal(syscall.SIGKILL)
	run.Wait()
	harness.WaitFor(t, "the worker's end", func() bool { return p.JSON(0, "status").Units["db"].State != "running" })
	p.Raise("go")
	followStatus(t, p, "db", "uncertain", "not safe to repeat")
	followStatus(t, p, "db", "due", "no receipt")
	p.JSON(0, "status").WantStates("db=current")
}
