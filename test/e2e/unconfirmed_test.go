package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"nyl/internal/testenv"
	"nyl/test/harness"
)

// heldCreate is a module whose create can't end while its file is a FIFO that nobody empties.
const heldCreate = `
resource "local_file" "held" {
  filename = %q
  content  = format("%%0100000d", 0)
}`

func TestACreateInFlightAtAKillIsNotRepeated(t *testing.T) {
	t.Parallel()
	harness.ForEachTool(t, func(t *testing.T, tool harness.Tool) {
		scratch := testenv.TempDir(t)
		object, review := filepath.Join(scratch, "object"), filepath.Join(scratch, "review.json")
		p := harness.NewProject(t)
		p.WriteModule("app", fmt.Sprintf(heldCreate, object))
		testenv.LockProviders(t, tool.Program, filepath.Join(p.Dir, "app"))
		p.Write("units.yaml", tool.Unit("app"))
		p.Commit("Add a unit")
		if err := os.WriteFile(review, []byte(p.JSON(0, "plan").Result.Stdout), 0o600); err != nil {
			t.Fatal(err)
		}

		killDuringCreate(t, p, object)

		var waiting harness.Report
		for _, flags := range [][]string{nil, {"--approve-plan", review}} {
			waiting = p.JSON(2, append([]string{"reconcile"}, flags...)...).WantStates("app=awaiting-approval")
			waiting.WantFinding("NYL-CREATE-UNCONFIRMED", "local_file.held")
			if _, err := os.Stat(object); err == nil {
				t.Fatalf("the object was created again: %s", waiting.Result)
			}
		}

		p.JSON(0, "reconcile", "--approve", "app="+waiting.Units["app"].ChangeDigest).WantExecuted("app")
		if _, err := os.Stat(object); err != nil {
			t.Errorf("the reviewed plan did not create the object: %v", err)
		}
	})
}

// killDuringCreate kills nyl once the provider has begun to write the object. The call then breaks
// off. Nothing is left at the object's path, so a file there can only come from a second create.
func killDuringCreate(t *testing.T, p *harness.Project, object string) {
	t.Helper()
	if err := syscall.Mkfifo(object, 0o600); err != nil {
		t.Fatal(err)
	}
	fifo, err := syscall.Open(object, syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	if err != nil {
		t.Fatal(err)
	}
	var workers []int
	func() {
		defer syscall.Close(fifo)
		run := p.Start("reconcile")
		run.WaitFor("the provider to write", func() bool {
			n, _ := syscall.Read(fifo, make([]byte, 1)) // it fails while there is nothing to read
			return n > 0
		})
		workers = workersOf(t, run)
		run.Signal(syscall.SIGKILL)
		run.Wait().Want(-1)
	}()
	wantNothingLeft(t, p, workers...)
	if err := os.Remove(object); err != nil {
		t.Fatal(err)
	}
}
