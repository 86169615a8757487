//go:build integration

package integration

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"nyl/internal/testenv"
	"nyl/test/harness"
	"nyl/test/servers"
)

func TestPostgresBackend(t *testing.T) {
	t.Parallel()
	testBackend(t, servers.StartPostgres(t))
}

func TestS3Backend(t *testing.T) {
	t.Parallel()
	testBackend(t, servers.StartMinIO(t))
}

// testBackend takes one unit through its life, with each tool.
func testBackend(t *testing.T, backend servers.Backend) {
	harness.ForEachTool(t, func(t *testing.T, tool harness.Tool) {
		u := newBackedUnit(t, backend, tool, tool.Program, countedResource)
		u.JSON(0, "reconcile").WantStates("db=current").WantExecuted("db")
		u.JSON(0, "reconcile").WantExecuted()

		u.survivesHeldLock()
		u.survivesRestoredState()
		u.wantJournal("create")
		u.survivesAcceptedLoss()
		u.wantJournal("create", "create")

		u.Git("rm", "-r", "--quiet", "db", "db.yaml")
		u.Commit("Remove db")
		u.JSON(0, "reconcile", "--allow-teardown").WantStates("db=removed")
		u.wantJournal("create", "create", "destroy")

		if history := u.Git("log", "--all", "--patch"); strings.Contains(history, servers.MinIOPassword) {
			t.Error("the backend's credential is in Git")
		}
	})
}

const countedResource = `resource "terraform_data" "db" {
  input = file("edition")
  provisioner "local-exec" {
    command = "cue count create"
  }
  provisioner "local-exec" {
    when    = destroy
    command = "cue count destroy"
  }
}
`

// backedUnit is a project with one unit, db, whose state is on a real server.
type backedUnit struct {
	*harness.Project

	t       *testing.T
	backend servers.Backend
	tool    harness.Tool
	state   string
}

func newBackedUnit(t *testing.T, backend servers.Backend, tool harness.Tool, state, module string) *backedUnit {
	t.Helper()
	u := &backedUnit{Project: harness.NewProject(t), t: t, backend: backend, tool: tool, state: state}
	u.Setenv(backend.Environ()...)
	u.WriteModule("db", module)
	u.Write("db/backend.tf", u.backendBlock())
	u.Write("db.yaml", harness.Manifest(tool.Kind, "db",
		"source: {path: db}", "backend: "+backend.Settings(state), "env: {passthrough: ['AWS_*']}"))
	u.edit("first")
	return u
}

func (u *backedUnit) backendBlock() string {
	return fmt.Sprintf("terraform {\n  backend %q {}\n}\n", u.backend.Type())
}

// edit commits a new content of the file that the module reads.
func (u *backedUnit) edit(edition string) {
	u.t.Helper()
	u.Write("db/edition", edition)
	u.Commit("Edit db")
}

func (u *backedUnit) wantJournal(want ...string) {
	u.t.Helper()
	if got := u.Journal(); strings.Join(got, " ") != strings.Join(want, " ") {
		u.t.Fatalf("the resource went through %v, want %v", got, want)
	}
}

// reconcileReviewed wants the plan to wait for its digest, approves it, and returns what it changed.
func (u *backedUnit) reconcileReviewed() harness.Changes {
	u.t.Helper()
	digest := u.JSON(2, "reconcile").WantStates("db=awaiting-approval").Units["db"].ChangeDigest
	return u.JSON(0, "reconcile", "--approve", "db="+digest).WantStates("db=current").Units["db"].Changes
}

var lockID = regexp.MustCompile(`lock id (\S+)`)

func (u *backedUnit) survivesHeldLock() {
	u.t.Helper()
	killHolder := u.holdLock()
	u.edit("locked")
	u.JSON(0, "plan").WantStates("db=due")
	locked := u.JSON(3, "reconcile").WantExecuted().WantFinding("NYL-TOFU-STATE-LOCKED")
	killHolder()
	u.JSON(3, "reconcile").WantExecuted().WantFinding("NYL-TOFU-STATE-LOCKED")
	u.JSON(0, "recover", "-u", "db", "--retry", "--reason", "the holder is dead")

	// PostgreSQL's lock ends with its holder's connection; the others' stay.
	if u.backend.Type() == "pg" {
		u.JSON(0, "reconcile").WantExecuted("db")
		return
	}
	id := lockID.FindStringSubmatch(locked.Message)
	if id == nil {
		u.t.Fatalf("no lock id in %q", locked.Message)
	}
	u.JSON(0, "hold", "-u", "db", "--reason", "stale lock")
	u.Run("exec", "-u", "db", "--reason", "stale lock", "--", "force-unlock", "-force", id[1]).Want(0)
	u.JSON(0, "resume", "-u", "db")
	u.reconcileReviewed()
}

// holdLock leaves an apply of the bare tool at its prompt, where it holds the
// lock and has changed nothing.
func (u *backedUnit) holdLock() (kill func()) {
	t := u.t
	t.Helper()
	elsewhere := testenv.NewRepo(t)
	elsewhere.Write("main.tf", u.backendBlock())
	elsewhere.Write("backend.json", u.backend.Settings(u.state))
	command := func(args ...string) *exec.Cmd {
		cmd := exec.Command(testenv.Tool(t, u.tool.Program), args...)
		cmd.Dir, cmd.Env = elsewhere.Dir, append(u.Environ(), "TF_INPUT=1")
		return cmd
	}
	if output, err := command("init", "-backend-config=backend.json").CombinedOutput(); err != nil {
		t.Fatalf("init: %v\n%s", err, output)
	}
	transcript, err := os.Create(filepath.Join(elsewhere.Dir, "transcript"))
	if err != nil {
		t.Fatal(err)
	}
	defer transcript.Close()
	holder := command("apply")
	holder.Stdout, holder.Stderr = transcript, transcript
	if _, err = holder.StdinPipe(); err == nil {
		err = holder.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	kill = func() {
		_ = holder.Process.Kill() // it may have been killed already
		_ = holder.Wait()
	}
	t.Cleanup(kill)
	harness.WaitFor(t, "the holder's prompt", func() bool {
		text, _ := os.ReadFile(transcript.Name())
		return strings.Contains(string(text), "Enter a value")
	})
	return kill
}

func (u *backedUnit) survivesRestoredState() {
	u.t.Helper()
	restore := u.backend.Lose(u.t, u.state)
	u.edit("restored")
	u.JSON(3, "reconcile").WantExecuted().WantFinding("NYL-TOFU-STATE-MISSING")
	u.JSON(3, "teardown", "-u", "db", "--yes").WantExecuted().WantFinding("NYL-TOFU-STATE-MISSING")
	restore()
	if got := u.JSON(0, "reconcile").Units["db"].Changes; got != (harness.Changes{Update: 1}) {
		u.t.Fatalf("over the restored state the plan was %+v, want one update", got)
	}
}

func (u *backedUnit) survivesAcceptedLoss() {
	u.t.Helper()
	u.backend.Lose(u.t, u.state)
	u.JSON(3, "verify").WantFinding("NYL-TOFU-STATE-MISSING")
	u.JSON(0, "recover", "-u", "db", "--retry", "--reason", "the resources are gone too")
	u.JSON(0, "reconcile").WantStates("db=current").WantExecuted("db")
}

// In a named workspace the tool itself makes a new, empty state where it finds none.
func TestLostWorkspaceIsNotTakenForNew(t *testing.T) {
	t.Parallel()
	backend := servers.StartPostgres(t)
	harness.ForEachTool(t, func(t *testing.T, tool harness.Tool) {
		u := newBackedUnit(t, backend, tool, tool.Program, countedResource)
		u.Replace("db.yaml", "source:", "workspace: blue\n  source:")
		u.Commit("Use a workspace")
		u.JSON(0, "reconcile")

		restore := backend.Lose(t, u.state)
		u.edit("second")
		u.JSON(3, "reconcile").WantFinding("NYL-TOFU-STATE-MISSING")
		restore()
		u.JSON(0, "reconcile").WantExecuted("db")
		u.wantJournal("create")
	})
}

func TestStateMovesFromS3ToPostgres(t *testing.T) {
	t.Parallel()
	from, to := servers.StartMinIO(t), servers.StartPostgres(t)
	harness.ForEachTool(t, func(t *testing.T, tool harness.Tool) {
		u := newBackedUnit(t, from, tool, tool.Program, countedResource)
		u.JSON(0, "reconcile")

		u.backend = to
		u.Write("db/backend.tf", u.backendBlock())
		u.Replace("db.yaml", from.Settings(u.state), to.Settings(u.state))
		u.Commit("Move to PostgreSQL")
		u.JSON(3, "reconcile").WantFinding("NYL-TOFU-STATE-MISSING", "-migrate-state")
		u.JSON(0, "hold", "-u", "db", "--reason", "move")
		u.Run("exec", "-u", "db", "--reason", "move", "--source", "HEAD", "--", "init", "-migrate-state", "-force-copy").Want(0)
		u.JSON(0, "resume", "-u", "db")
		if got := u.reconcileReviewed(); got != (harness.Changes{}) {
			t.Fatalf("after the move the plan was %+v, want no change", got)
		}

		from.Lose(t, u.state)
		u.JSON(0, "teardown", "-u", "db", "--yes")
		u.wantJournal("create", "destroy")
	})
}
