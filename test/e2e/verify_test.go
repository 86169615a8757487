package e2e

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"nyl/internal/testenv"
	"nyl/test/harness"
)

func TestVerifyRanksFailureOverDriftOverClean(t *testing.T) {
	t.Parallel()
	p := harness.NewProject(t)
	// Each unit waits for the flag of its turn, and then passes the turn on.
	for name, next := range map[string]string{"a": "b", "b": "c", "c": "end"} {
		p.Write(name+".yaml", harness.Manifest("Command", name, "command: [cue]",
			strings.ReplaceAll("verify: [cue, wait, turn-X, lower, turn-X, raise, turn-"+next+", fail-if, failed-X, drift-if, drifted-X]", "X", name)))
	}
	p.Commit("Add units")
	p.JSON(0, "reconcile")

	for order, status := range map[string]int{
		"current drifted failed": 3, "current failed drifted": 3, "drifted current failed": 3,
		"drifted failed current": 3, "failed current drifted": 3, "failed drifted current": 3,
		"drifted current current": 2, "current current drifted": 2, "current current current": 0,
	} {
		var states, flags []string
		for i, state := range strings.Fields(order) {
			name := string(rune('a' + i))
			states, flags = append(states, name+"="+state), append(flags, state+"-"+name)
			p.Raise(flags[i])
		}
		p.Raise("turn-a")
		p.JSON(status, "verify", "--no-record").WantStates(states...)
		for _, flag := range flags {
			p.Lower(flag)
		}
	}
	if history := p.Run("history").Want(0).Stdout; strings.Contains(history, "verif") || strings.Contains(history, "drift") {
		t.Errorf("--no-record wrote to the state:\n%s", history)
	}
}

func TestPlanAndVerifyNeedNoNativeLock(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	harness.ForEachTool(t, func(t *testing.T, tool harness.Tool) {
		p := harness.NewProject(t)
		p.WriteModule("db", `resource "terraform_data" "db" { input = "small" }`)
		p.Write("db.yaml", tool.Unit("db"))
		p.Commit("Add db")
		p.JSON(0, "reconcile")
		holdNativeLock(t, p, tool, filepath.Join(p.Getenv("NYL_STATE_DIR"), "default-db.tfstate"))

		p.JSON(0, "verify").WantStates("db=current")
		p.Replace("db/main.tf", "small", "large")
		p.Commit("Resize db")
		if planned := p.JSON(0, "plan").Units["db"].Changes; planned != (harness.Changes{Update: 1}) {
			t.Errorf("the plan has %+v", planned)
		}
		p.JSON(3, "reconcile").WantFinding("NYL-TOFU-STATE-LOCKED")
	})
}

// holdNativeLock leaves the tool at its own question, and so with the state's lock, until the test ends.
func holdNativeLock(t *testing.T, p *harness.Project, tool harness.Tool, state string) {
	t.Helper()
	holder := exec.Command(testenv.Tool(t, tool.Program), "apply", "-state="+state)
	holder.Dir, holder.Env = t.TempDir(), p.Environ()
	var answers io.Closer
	err := os.WriteFile(filepath.Join(holder.Dir, "main.tf"), []byte(`resource "terraform_data" "other" {}`), 0o600)
	if err == nil {
		answers, err = holder.StdinPipe()
	}
	if err == nil {
		err = holder.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = answers.Close()
		_ = holder.Wait() // it gives up, for want of an answer
	})
	harness.WaitFor(t, "the native lock", func() bool {
		_, err := os.Stat(filepath.Join(filepath.Dir(state), "."+filepath.Base(state)+".lock.info"))
		return err == nil
	})
}
