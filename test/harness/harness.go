// Package harness drives the real nyl binary, as a user would, in real Git
// repositories and with the real tools. Nothing is shared between Projects, so
// every test may be parallel.
//
//	func TestMain(m *testing.M) { harness.Main(m) }
//
//	func TestFailureIsRetried(t *testing.T) {
//		harness.ForEachTool(t, func(t *testing.T, tool harness.Tool) {
//			p := harness.NewProject(t)
//			p.WriteModule("db", `resource "terraform_data" "a" {
//				provisioner "local-exec" { command = "cue count db fail-if broken" }
//			}`)
//			p.Write("db.yaml", tool.Unit("db"))
//			p.Commit("Add db")
//
//			p.Raise("broken")
//			p.JSON(3, "reconcile").WantStates("db=failed")
//			p.Lower("broken")
//			p.JSON(0, "reconcile").WantExecuted("db")
//		})
//	}
//
// Commands and provisioners find the program cue on PATH, which counts, blocks
// and fails as the test says: see nyl/test/harness/cue.
//
// nyl is built once for each test process, unless NYL_TEST_BINARY names one
// (from the repository's root). NYL_TEST_RACE=1 builds it with the race
// detector, and a race in nyl or in a worker then fails the test.
package harness

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"nyl/internal/testenv"
)

// patience bounds every wait. It only turns a hang into a failure that can be
// read, so it is far above what a loaded machine needs.
const patience = 3 * time.Minute

// programs is the folder with nyl and cue, filled on first use.
var programs struct {
	dir  string
	once sync.Once
	err  error
}

// These are read before a test can hide the user's Go caches and settings.
var (
	buildEnviron = os.Environ()
	givenBinary  = os.Getenv("NYL_TEST_BINARY")
	withRace     = os.Getenv("NYL_TEST_RACE") != ""
)

// Main is the TestMain of every package that uses the harness.
func Main(m *testing.M) {
	programs.dir, programs.err = os.MkdirTemp("", "nyl-bin")
	defer os.RemoveAll(programs.dir)
	m.Run()
}

// Binary returns the path of nyl. cue is beside it.
func Binary(t testing.TB) string {
	t.Helper()
	if programs.dir == "" {
		t.Fatalf("TestMain must call harness.Main (%v)", programs.err)
	}
	root := testenv.Root(t)
	programs.once.Do(func() { programs.err = buildPrograms(root, programs.dir) })
	must(t, programs.err)
	return filepath.Join(programs.dir, "nyl")
}

func buildPrograms(root, dir string) error {
	if err := build(root, dir, "./test/harness/cue"); err != nil {
		return err
	}
	switch {
	case filepath.IsAbs(givenBinary):
		return os.Symlink(givenBinary, filepath.Join(dir, "nyl"))
	case givenBinary != "":
		return os.Symlink(filepath.Join(root, givenBinary), filepath.Join(dir, "nyl"))
	case withRace:
		return build(root, dir, "-race", "./cmd/nyl")
	default:
		return build(root, dir, "./cmd/nyl")
	}
}

func build(root, dir string, args ...string) error {
	cmd := exec.Command("go", append([]string{"build", "-buildvcs=false", "-ldflags=-w", "-o", dir}, args...)...)
	cmd.Dir, cmd.Env = root, buildEnviron
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, output)
	}
	return nil
}

// WaitFor returns once the condition holds, and fails the test if it never does.
func WaitFor(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
