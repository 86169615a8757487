package e2e

import (
	"fmt"
	"strings"
	"testing"

	"nyl/internal/testenv"
	"nyl/test/harness"
)

const execModule = `variable "password" {
  default   = ""
  sensitive = true
}

resource "terraform_data" "db" {
  provisioner "local-exec" {
    command = "cue count create wait go"
  }
}
`

// execProject returns a project whose one unit, db, is held and has never run.
func execProject(t *testing.T, fields ...string) *harness.Project {
	t.Helper()
	p := harness.NewProject(t)
	p.WriteModule("db", execModule)
	p.Write("db.yaml", harness.OpenTofu.Unit("db", fields...))
	p.Commit("Add db")
	p.JSON(0, "hold", "-u", "db", "--reason", "by hand")
	return p
}

func execArgs(args ...string) []string {
	return append([]string{"exec", "-u", "db", "--reason", "by hand", "--"}, args...)
}

func TestExecGivesTheToolTheTerminal(t *testing.T) {
	t.Parallel()
	p := execProject(t)
	p.Raise("go")

	term := p.StartOnTerminal(execArgs("apply")...)
	term.WaitForText("Enter a value")
	term.Type("yes\n")
	term.Wait().Want(0)
	if p.Runs("create") != 1 {
		t.Fatal("the tool did not take the answer")
	}
}

func TestExecLeavesCtrlCToTheTool(t *testing.T) {
	t.Parallel()
	p := execProject(t)

	term := p.StartOnTerminal(execArgs("apply", "-auto-approve")...)
	harness.WaitFor(t, "the provisioner", func() bool { return p.Runs("create") == 1 })
	term.WaitForText("Creating")
	term.Type("\x03")
	term.Wait().Want(1)

	if strings.Contains(term.Stdout(), "Two interrupts") {
		t.Error("the tool got the interrupt twice")
	}
	if history := p.Run("history", "db").Want(0).Stdout; !strings.Contains(history, "exec apply -auto-approve ended with status 1") {
		t.Errorf("the end is not recorded:\n%s", history)
	}
	if list := p.Run(execArgs("state", "list")...).Want(0).Stdout; list != "terraform_data.db\n" {
		t.Errorf("the state has %q, want the interrupted resource", list)
	}
}

func TestExecRecordsNoSecret(t *testing.T) {
	t.Parallel()
	const passed, typed = "passed-through-credential", "typed-on-the-command-line"
	p := execProject(t, "env: {passthrough: [DB_TOKEN]}")
	p.Setenv("DB_TOKEN=" + passed)

	p.Run(execArgs("import", "-var", "password="+typed, "terraform_data.db", "db:"+passed)...).Want(0)

	// Redirected output is the user's backup, so it is whole, secrets and all.
	if state := p.Run(execArgs("state", "pull")...).Want(0).Stdout; !strings.HasPrefix(state, "{") || !strings.Contains(state, "db:"+passed) {
		t.Errorf("state pull was touched:\n%s", state)
	}
	recorded := p.Git("log", "--patch", "refs/nyl/main/default/state")
	if !strings.Contains(recorded, "exec import -var") || strings.Contains(recorded, passed) || strings.Contains(recorded, typed) {
		t.Errorf("want the call recorded, and masked:\n%s", recorded)
	}
}

func TestExecForceUnlocksWhatNylWillNot(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	const id, holder = "4f1c2a9e-lock", "ci@runner-7"
	server := testenv.StartStateServer(t)
	p := harness.NewProject(t)
	p.WriteModule("db", execModule)
	p.Write("db/backend.tf", fmt.Sprintf("terraform {\n  backend %q {}\n}\n", "http"))
	p.Write("db.yaml", harness.Manifest("OpenTofu", "db", "source: {path: db}", "backend: "+server.Backend("db")))
	p.Commit("Add db")
	p.Raise("go")

	server.Lock("db", id, holder)
	p.JSON(3, "reconcile").WantFinding("NYL-TOFU-STATE-LOCKED", id, holder, "force-unlock")
	if again := p.JSON(3, "reconcile"); strings.Contains(again.Result.Stderr, "Initializing") || !server.Locked("db") {
		t.Fatalf("want the unit to wait, and the lock to stay: %s", again.Result)
	}

	p.JSON(0, "hold", "-u", "db", "--reason", "the runner is gone")
	term := p.StartOnTerminal(execArgs("force-unlock", id)...)
	term.WaitForText("Enter a value")
	term.Type("yes\n")
	term.Wait().Want(0)
	if server.Locked("db") {
		t.Fatal("the lock is still held")
	}
	p.JSON(0, "resume", "-u", "db").WantStates("db=due")
	digest := p.JSON(2, "reconcile").Units["db"].ChangeDigest
	p.JSON(0, "reconcile", "--approve", "db="+digest).WantExecuted("db")
}

func TestTeardownAsksOnATerminal(t *testing.T) {
	t.Parallel()
	p := harness.NewProject(t)
	p.Write("db.yaml", harness.Manifest("Command", "db", "command: [cue, count, up]", "teardown: [cue, count, down]"))
	p.Commit("Add db")
	p.JSON(0, "reconcile")

	for runs, try := range []struct {
		keys   string
		status int
	}{{"\n", 2}, {"yes\n", 0}} {
		term := p.StartOnTerminal("teardown", "-u", "db")
		term.WaitForText("Destroy db?")
		term.Type(try.keys)
		term.Wait().Want(try.status)
		if got := p.Runs("down"); got != runs {
			t.Fatalf("after the answer %q the teardown has run %d times", try.keys, got)
		}
	}
}
