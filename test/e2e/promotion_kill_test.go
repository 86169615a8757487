package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"nyl/internal/testenv"
)

// TestAKilledPromoteLosesNothing kills promote before and after the server takes each of its pushes, and while
// its unit runs. The image is then rebuilt in staging, and the next promote must still finish with the tested one.
func TestAKilledPromoteLosesNothing(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	const pushes = 5 // the lease, the admission, the attempt, the receipt, and the lease again
	for step := range 2*pushes + 1 {
		t.Run(fmt.Sprint(step), func(t *testing.T) {
			t.Parallel()
			shop := newPromotedShop(t, "staging", "production:from: staging")
			shop.Replace("units.yaml", "forward", "wait {{ environment.name }}-go forward")
			proven := shop.push("Let the app wait")
			shop.Raise("staging-go")
			shop.JSON(0, "reconcile", "-e", "staging")
			tested := shop.imageIn("staging")
			shop.Write("app/settings", "unproven")
			shop.push("Change the settings")

			runner, reached := shop.runner(), func() bool { return shop.Runs("production") > 0 }
			release := func() { shop.Raise("production-go") }
			if step > 0 {
				release()
				reached, release = shop.holdPush(step)
			}
			run := runner.Start("promote", "-e", "production")
			run.WaitFor("the moment to kill it", reached)
			run.SignalGroup(syscall.SIGKILL)
			run.Wait()
			release()

			shop.JSON(0, "reconcile", "-e", "staging", "--refresh", "-u", "image")
			shop.JSON(0, "lease", "break", "-e", "production", "--reason", "the runner was killed")
			// The clone that was killed has the result of a unit that ran to its end. Another can only run that again.
			mostRuns := 1
			if step%3 == 1 || step == 0 {
				runner, mostRuns = shop.runner(), 2
			}
			shop.wantPromoted(runner.JSON(0, "promote", "-e", "production", "--wait-lease", "1m"), proven).WantStates("app=current")
			shop.wantInProduction(tested)
			if history := shop.history("production"); strings.Count(history, "promoted commit") != 1 || shop.Runs("production") > mostRuns {
				t.Errorf("the app ran %d times, with this history:\n%s", shop.Runs("production"), history)
			}
			shop.server.Bare.Git("fsck", "--strict", "--no-dangling")
		})
	}
}

// holdPush makes the server stop at a step: the odd ones are before it takes a push, and the even ones after.
func (s promotedShop) holdPush(step int) (reached func() bool, release func()) {
	dir := testenv.TempDir(s.t)
	hook := fmt.Sprintf(`cd %q; cat >/dev/null; echo >>steps; [ $(wc -l <steps) -eq %d ] || exit 0
touch reached; until [ -e released ] || [ ! -e steps ]; do sleep 0.02; done; exit 1`, dir, step)
	s.server.PreReceive(hook)
	hooks := filepath.Join(s.server.Bare.Dir, "hooks")
	if err := os.Link(filepath.Join(hooks, "pre-receive"), filepath.Join(hooks, "post-receive")); err != nil {
		s.t.Fatal(err)
	}
	reached = func() bool {
		_, err := os.Stat(filepath.Join(dir, "reached"))
		return err == nil
	}
	return reached, func() {
		if err := os.WriteFile(filepath.Join(dir, "released"), nil, 0o600); err != nil {
			s.t.Fatal(err)
		}
	}
}
