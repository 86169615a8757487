package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"nyl/internal/testenv"
	"nyl/test/harness"
)

// slowModule makes one resource, and then blocks in a provisioner's grandchild until "go" is raised.
const slowModule = `
resource "terraform_data" "first" {
  provisioner "local-exec" { command = "cue count first" }
}
resource "terraform_data" "slow" {
  depends_on = [terraform_data.first]
  provisioner "local-exec" { command = "cue count slow wait go; true" }
}`

// shellUnit is a Command unit that runs a script.
func shellUnit(name, script string, fields ...string) string {
	return harness.Manifest("Command", name, append(fields, fmt.Sprintf("command: [sh, -c, %q]", script))...)
}

// osProcess is a live process of this machine.
type osProcess struct {
	pid, parent, session int
	command              string
}

func liveProcesses(t *testing.T) []osProcess {
	t.Helper()
	table, err := exec.CommandContext(t.Context(), "ps", "-A", "-ww", "-o", "pid=", "-o", "ppid=", "-o", "stat=", "-o", "args=").Output()
	if err != nil {
		t.Fatal(err)
	}
	var all []osProcess
	for line := range strings.Lines(string(table)) {
		// A zombie is dead, and a container may have nobody to reap it.
		if fields := strings.Fields(line); len(fields) > 3 && !strings.HasPrefix(fields[2], "Z") {
			p := osProcess{command: strings.Join(fields[3:], " ")}
			p.pid, _ = strconv.Atoi(fields[0])
			p.parent, _ = strconv.Atoi(fields[1])
			p.session, _ = unix.Getsid(p.pid)
			all = append(all, p)
		}
	}
	return all
}

// workersOf returns the ids of a run's workers, which are also those of their process sessions.
func workersOf(t *testing.T, run *harness.Process) (workers []int) {
	t.Helper()
	for _, p := range liveProcesses(t) {
		if p.parent == run.Pid() && strings.HasSuffix(p.command, " __worker") {
			workers = append(workers, p.pid)
		}
	}
	return workers
}

func onlyWorkerOf(t *testing.T, run *harness.Process) int {
	t.Helper()
	workers := workersOf(t, run)
	if len(workers) != 1 {
		t.Fatalf("want one worker, found %v", workers)
	}
	return workers[0]
}

// killWithWorkers is `killall -9 nyl` for one run. All are frozen first, so that none sees another die.
func killWithWorkers(t *testing.T, run *harness.Process) (workers []int) {
	t.Helper()
	run.Signal(syscall.SIGSTOP)
	workers = workersOf(t, run)
	for _, signal := range []syscall.Signal{syscall.SIGSTOP, syscall.SIGKILL} {
		for _, worker := range workers {
			_ = syscall.Kill(worker, signal) // it may have ended by itself
		}
	}
	run.Signal(syscall.SIGKILL)
	run.Wait()
	return workers
}

// wantNothingLeft waits until the workers' processes and private files are gone.
func wantNothingLeft(t *testing.T, p *harness.Project, workers ...int) {
	t.Helper()
	harness.WaitFor(t, "the workers' processes to end", func() bool {
		return !slices.ContainsFunc(liveProcesses(t), func(p osProcess) bool { return slices.Contains(workers, p.session) })
	})
	if left, _ := filepath.Glob(filepath.Join(p.Getenv("TMPDIR"), "nyl-*")); len(left) > 0 {
		t.Errorf("private files are left: %v", left)
	}
}

func wantRunCounts(t *testing.T, p *harness.Project, counts map[string]int) {
	t.Helper()
	for name, want := range counts {
		if got := p.Runs(name); got != want {
			t.Errorf("%s ran %d times, want %d; the journal is %v", name, got, want, p.Journal())
		}
	}
}

// startUntil starts a reconcile, and returns when each name has been counted.
func startUntil(p *harness.Project, names ...string) *harness.Process {
	run := p.Start("reconcile", "-o", "json")
	for _, name := range names {
		run.WaitFor(name, func() bool { return p.Runs(name) > 0 })
	}
	return run
}

func TestStopDuringApplyIsGentle(t *testing.T) {
	t.Parallel()
	for name, stop := range map[string]func(*harness.Process){
		"SIGINT to the group": func(run *harness.Process) { run.SignalGroup(syscall.SIGINT) },
		"SIGTERM":             func(run *harness.Process) { run.Signal(syscall.SIGTERM) },
		"SIGKILL":             func(run *harness.Process) { run.Signal(syscall.SIGKILL) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			harness.ForEachTool(t, func(t *testing.T, tool harness.Tool) { stopGently(t, tool, stop) })
		})
	}
}

func stopGently(t *testing.T, tool harness.Tool, stop func(*harness.Process)) {
	p, backend := harness.NewProject(t), startWatchedBackend(t)
	backend.declare(p, tool, slowModule)
	p.Write("others.yaml", shellUnit("after", "cue count after", "dependsOn: [db]")+
		shellUnit("counter", `trap 'cue count interrupt' INT; cue count counter wait go || cue wait go`, "idempotent: true")+
		shellUnit("queued", "cue count queued"))
	p.Write("nyl.toml", "[project]\nconcurrency = 2\n")
	p.Commit("Add the units")

	run := startUntil(p, "slow", "counter")
	workers := workersOf(t, run)
	stop(run)
	stopped := func() bool { return p.Runs("interrupt") > 0 && !backend.Locked("db") }
	harness.WaitFor(t, "the tool to unlock", stopped)
	p.Raise("go")
	if result := run.Wait(); result.Status != -1 {
		result.Want(4).Report().WantStates("db=failed", "queued=due").WantExecuted("counter", "db").WantFinding("NYL-INTERRUPTED")
		if strings.Count(result.Stderr, "Interrupt received") != 1 || strings.Contains(result.Stderr, "Two interrupts") {
			t.Errorf("the tool did not get exactly one interrupt: %s", result)
		}
	}
	wantNothingLeft(t, p, workers...)
	wantRunCounts(t, p, map[string]int{"interrupt": 1, "after": 0, "queued": 0})

	db := p.JSON(0, "reconcile").WantExecuted("after", "counter", "db", "queued").Units["db"]
	if want := []harness.Resource{{Address: "terraform_data.slow", Action: "replace"}}; !slices.Equal(db.Resources, want) {
		t.Errorf("the saved state left %v to do, want %v", db.Resources, want)
	}
	wantRunCounts(t, p, map[string]int{"first": 1})
}

// stuckInSave starts a reconcile whose tool has made its resource, and hangs while it saves the state.
func stuckInSave(t *testing.T, tool harness.Tool) (*harness.Project, *watchedBackend, *harness.Process) {
	t.Helper()
	p, backend := harness.NewProject(t), startWatchedBackend(t)
	backend.declare(p, tool, countedResource)
	p.Commit("Add db")
	stalled := backend.stall("POST")
	run := startUntil(p, "create")
	run.WaitFor("the state's write", stalled)
	return p, backend, run
}

// wantReviewBeforeCreating checks that a resource which may exist is made again only on a reviewed digest.
func wantReviewBeforeCreating(t *testing.T, p *harness.Project, reason string) {
	t.Helper()
	db := p.JSON(2, "reconcile", "--approve", "db").WantStates("db=awaiting-approval").Units["db"]
	if !strings.Contains(strings.Join(db.Reasons, "\n"), reason) {
		t.Errorf("reasons: %q", db.Reasons)
	}
	wantRunCounts(t, p, map[string]int{"create": 1})
	p.JSON(0, "reconcile", "--approve", "db="+db.ChangeDigest).WantStates("db=current")
}

func TestSecondCtrlCStopsHard(t *testing.T) {
	t.Parallel()
	p, backend, run := stuckInSave(t, harness.OpenTofu)
	worker := onlyWorkerOf(t, run)
	run.SignalGroup(syscall.SIGINT)
	run.WaitFor("the first notice", func() bool { return strings.Contains(run.Stderr(), "Another Ctrl-C") })
	run.SignalGroup(syscall.SIGINT)
	result := run.Wait().Want(4)
	result.Report().WantStates("db=uncertain").WantFinding("NYL-WORKER-LOST")
	if !strings.Contains(result.Stderr, "risks resources that no state records") {
		t.Errorf("the risk is not named: %s", result)
	}
	wantNothingLeft(t, p, worker)

	// The lock that the killed tool left is never broken.
	backend.flow()
	p.JSON(3, "reconcile").WantFinding("NYL-TOFU-STATE-LOCKED")
	backend.Unlock("db")
	p.JSON(0, "recover", "--retry", "-u", "db", "--reason", "unlocked")
	wantReviewBeforeCreating(t, p, "a create began and was not confirmed")
}

func TestSIGTERMAfterAnInterruptStaysGentle(t *testing.T) {
	t.Parallel()
	p := harness.NewProject(t)
	p.Write("job.yaml", shellUnit("job", `trap 'cue count interrupt' INT; cue count job wait go || cue wait go count tidied`, "idempotent: true"))
	p.Commit("Add job")
	run := startUntil(p, "job")
	run.SignalGroup(syscall.SIGINT)
	run.WaitFor("the interrupt", func() bool { return p.Runs("interrupt") > 0 })
	run.Signal(syscall.SIGTERM)
	run.Signal(syscall.SIGHUP)
	p.Raise("go")
	run.Wait().Want(4).Report().WantStates("job=failed")
	wantRunCounts(t, p, map[string]int{"interrupt": 1, "tidied": 1})
}

// A service manager signals every process, so the tool hears from it and from its worker.
func TestToolThatIsInterruptedTwiceIsUncertain(t *testing.T) {
	t.Parallel()
	harness.ForEachTool(t, func(t *testing.T, tool harness.Tool) {
		p, backend := harness.NewProject(t), startWatchedBackend(t)
		backend.declare(p, tool, slowModule)
		p.Commit("Add db")
		run := startUntil(p, "slow")
		worker, stalled := onlyWorkerOf(t, run), backend.stall("POST")
		for _, process := range liveProcesses(t) {
			if process.parent == worker {
				_ = syscall.Kill(process.pid, syscall.SIGTERM)
			}
		}
		run.WaitFor("the tool to save", stalled)
		run.Signal(syscall.SIGTERM)
		run.Wait().Want(4).Report().WantStates("db=uncertain")
		wantNothingLeft(t, p, worker)
	})
}

func TestKilledWorkerLeavesItsUnitUncertain(t *testing.T) {
	t.Parallel()
	p, backend, run := stuckInSave(t, harness.Terraform)
	worker := onlyWorkerOf(t, run)
	_ = syscall.Kill(worker, syscall.SIGKILL)
	run.Wait().Want(4).Report().WantStates("db=uncertain").WantFinding("NYL-WORKER-LOST")
	wantNothingLeft(t, p, worker)
	p.JSON(4, "status", "--detailed-exitcode").WantStates("db=uncertain")

	backend.flow()
	backend.Unlock("db")
	wantReviewBeforeCreating(t, p, "a lost run may already have created")
}

func TestOnlyARepeatableUncertainUnitRunsAgain(t *testing.T) {
	t.Parallel()
	p := harness.NewProject(t)
	p.Write("units.yaml", shellUnit("migrate", "cue count migrate wait never")+
		shellUnit("warm", "cue count warm fail-if second wait never || true", "idempotent: true")+
		shellUnit("after", "cue count after", "dependsOn: [migrate]"))
	p.Commit("Add the units")
	workers := killWithWorkers(t, startUntil(p, "migrate", "warm"))
	p.JSON(0, "status").WantStates("migrate=uncertain", "warm=uncertain")

	// The next run ends the orphans before it starts anything.
	p.Raise("second")
	p.JSON(4, "reconcile").WantStates("migrate=uncertain", "warm=current", "after=blocked").WantExecuted("warm")
	wantNothingLeft(t, p, workers...)

	p.Replace("units.yaml", "migrate wait never", "migrate")
	p.Commit("Mend the migration")
	p.JSON(4, "reconcile").WantStates("migrate=uncertain").WantExecuted()
	p.JSON(0, "recover", "--retry", "-u", "migrate", "--reason", "checked by hand")
	p.JSON(0, "reconcile").WantExecuted("after", "migrate")
}

func TestTimeoutEndsTheUnitAndItsChildren(t *testing.T) {
	t.Parallel()
	p := harness.NewProject(t)
	// A shell starts a background job deaf to interrupts.
	p.Write("units.yaml", shellUnit("slow", `cue wait never & echo $PPID > "$HOME/worker"; cue wait never`, "timeout: 5s", "idempotent: true")+
		shellUnit("after", "cue count after", "dependsOn: [slow]")+shellUnit("other", "cue count other"))
	p.Commit("Add the units")
	p.JSON(3, "reconcile").WantStates("slow=failed", "after=blocked", "other=current").WantFinding("NYL-TIMEOUT", "5s", "spec.timeout")

	noted, _ := os.ReadFile(filepath.Join(p.Getenv("HOME"), "worker"))
	worker, err := strconv.Atoi(strings.TrimSpace(string(noted)))
	if err != nil {
		t.Fatal(err)
	}
	wantNothingLeft(t, p, worker)
}

func TestLocalStateHasOneWriter(t *testing.T) {
	t.Parallel()
	p := harness.NewProject(t)
	p.Write("job.yaml", shellUnit("job", "cue count job wait go"))
	p.Commit("Add job")
	first := startUntil(p, "job")

	p.JSON(0, "status").WantStates("job=running")
	p.JSON(2, "reconcile").WantFinding("NYL-STATE-BUSY", strconv.Itoa(first.Pid()), "--wait-lease")
	p.JSON(2, "recover", "--retry", "-u", "job", "--reason", "impatient").WantFinding("NYL-STATE-BUSY")
	second := p.Start("reconcile", "--wait-lease", "3m", "-o", "json")
	second.WaitFor("it to wait", func() bool { return strings.Contains(second.Stderr(), "waiting for") })

	p.Raise("go")
	first.Wait().Want(0).Report().WantExecuted("job")
	second.Wait().Want(0).Report().WantStates("job=current").WantExecuted()
}

func TestNextRunWaitsForTheWorkerOfAKilledOne(t *testing.T) {
	t.Parallel()
	p, backend, run := stuckInSave(t, harness.OpenTofu)
	run.Signal(syscall.SIGKILL)
	run.Wait()

	next := p.Start("reconcile", "-o", "json")
	next.WaitFor("it to wait", func() bool {
		return strings.Contains(next.Stderr(), "default/db: waiting for the tool of an earlier run")
	})
	backend.flow()
	next.Wait().Want(0).Report().WantStates("db=current")
	wantRunCounts(t, p, map[string]int{"create": 1})
}

// lostAnswerHook lets the push of an intent land, commits on top of it as a
// takeover would, and ends the remote's side before it has answered.
const lostAnswerHook = `#!/bin/sh
state=refs/heads/nyl-state/main/default/state
test "$1" = committed && git log -1 --format=%s $state | grep -q 'job: begin' || exit 0
rm "$0"
git update-ref $state $(git -c user.name=rival -c user.email=rival@example.com commit-tree -p $state -m takeover "$state^{tree}")
kill $PPID
`

func TestIntentThatMayHaveLandedIsNotUncertain(t *testing.T) {
	t.Parallel()
	p, remote := harness.NewProject(t), testenv.TempDir(t)
	p.Git("init", "--bare", remote)
	p.Write("nyl.toml", fmt.Sprintf("[state]\nrepository = %q\n", remote))
	p.Write("job.yaml", shellUnit("job", "cue count job"))
	p.Commit("Add job")
	p.JSON(0, "state", "init")
	p.Git("-C", remote, "config", "core.hooksPath", remote)
	if err := os.WriteFile(filepath.Join(remote, "reference-transaction"), []byte(lostAnswerHook), 0o700); err != nil {
		t.Fatal(err)
	}

	p.JSON(4, "reconcile").WantExecuted()
	p.JSON(0, "status").WantStates("job=uncertain")
	p.JSON(0, "reconcile").WantExecuted("job")
	wantRunCounts(t, p, map[string]int{"job": 1})
}

// execApply starts an apply by hand, and returns when its provisioner blocks.
func execApply(t *testing.T) (*harness.Project, *watchedBackend, *harness.Process) {
	t.Helper()
	p, backend := harness.NewProject(t), startWatchedBackend(t)
	backend.declare(p, harness.OpenTofu, slowModule)
	p.Commit("Add db")
	p.JSON(0, "hold", "-u", "db", "--reason", "by hand")
	run := p.Start("exec", "-u", "db", "--reason", "by hand", "--", "apply", "-auto-approve")
	run.WaitFor("the provisioner", func() bool { return p.Runs("slow") > 0 })
	return p, backend, run
}

func TestKilledExecStopsItsToolGently(t *testing.T) {
	t.Parallel()
	p, backend, run := execApply(t)
	worker := onlyWorkerOf(t, run)
	run.Signal(syscall.SIGKILL)
	wantNothingLeft(t, p, worker, run.Pid())
	if state := string(backend.State("db")); !strings.Contains(state, `"tainted"`) || backend.Locked("db") {
		t.Errorf("the tool left its state locked (%t), or unsaved: %s", backend.Locked("db"), state)
	}
}

func TestSecondCtrlCStopsExec(t *testing.T) {
	t.Parallel()
	p, backend, run := execApply(t)
	worker, stalled := onlyWorkerOf(t, run), backend.stall("POST")
	run.SignalGroup(syscall.SIGINT)
	run.WaitFor("the tool to save", stalled)
	run.SignalGroup(syscall.SIGINT)
	run.Wait().Want(128 + int(syscall.SIGKILL))
	wantNothingLeft(t, p, worker, run.Pid())
}
