package e2e

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"nyl/internal/testenv"
	"nyl/test/harness"
)

// downCrash is a moment of preview down. Its pushes are the lease, the begin and the end of each of two teardowns, and the removal.
type downCrash struct {
	// push is the one during which nyl is killed, or zero for a kill while the tool destroys.
	push int
	// lands says that the server still carries that push out.
	lands bool
}

const pushesOfDown = 6

// TestAKilledPreviewDownLosesNothing goes on in another clone, which has nothing of the killed run's.
func TestAKilledPreviewDownLosesNothing(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	crashes := []downCrash{{}}
	for push := 1; push <= pushesOfDown; push++ {
		// But for the last, a push that lands leaves what the next one does if it fails, or less.
		if push > 1 {
			crashes = append(crashes, downCrash{push, false})
		}
		if push == pushesOfDown || push == 2 {
			crashes = append(crashes, downCrash{push, true})
		}
	}
	for _, crash := range crashes {
		t.Run(fmt.Sprintf("%+v", crash), func(t *testing.T) {
			t.Parallel()
			tm := newTeamWithoutState(t, previewTemplate(""), previewed(harness.OpenTofu.Unit("db", ownedByEnvironment)), previewApp("", "dependsOn: [db]"))
			tm.WriteModule("db", countedModule)
			tm.shareIn("origin")
			tm.Run("state", "init").Want(0)
			tm.JSON(0, "preview", "up", "7").WantExecuted("app", "db")

			crash.kill(t, tm)
			wantLiveUnitsOnRecord(t, tm)
			repeats := finishDown(t, tm.runner())
			wantPreviewRefs(t, tm.server)
			if undone := tm.Runs("undo-pr-7/app"); undone < 1 || undone > 1+repeats || tm.Runs("destroyed-pr-7") != 1 || tm.Runs("made-pr-7") != 1 {
				t.Errorf("with %d repeats allowed, these ran: %v", repeats, tm.Journal())
			}
			if journal := tm.Journal(); slices.Index(journal, "undo-pr-7/app") > slices.Index(journal, "destroying-pr-7") {
				t.Errorf("db went before its consumer: %v", journal)
			}
		})
	}
}

func (c downCrash) kill(t *testing.T, tm team) {
	t.Helper()
	runner := tm.runner()
	if c.push == 0 {
		run := runner.Start("preview", "down", "7")
		run.WaitFor("the destroy", func() bool { return tm.Runs("destroying-pr-7") == 1 })
		workers := workersOf(t, run)
		run.Signal(syscall.SIGKILL)
		run.Wait()
		wantNothingLeft(t, runner, workers...)
		tm.Raise("go")
		return
	}
	tm.Raise("go")
	gate := holdPushes(t, tm.server, fmt.Sprintf("[ $n = %d ]", c.push))
	run := runner.Start("preview", "down", "7")
	run.WaitFor("the push", func() bool { return gate.held() == 1 })
	before, workers := tm.serverRefs(), workersOf(t, run)
	run.Signal(syscall.SIGKILL)
	run.Wait()
	if c.lands {
		gate.release(0)
		harness.WaitFor(t, "the push to land", func() bool { return tm.serverRefs() != before })
	} else {
		gate.release(1)
	}
	wantNothingLeft(t, runner, workers...)
	if gone := !strings.Contains(tm.serverRefs(), "pr-7/state"); c.lands && gone != (c.push == pushesOfDown) {
		t.Fatalf("push %d is not the one that this test takes it for", c.push)
	}
}

func wantLiveUnitsOnRecord(t *testing.T, tm team) {
	t.Helper()
	for name, undone := range map[string]string{"app": "undo-pr-7/app", "db": "destroyed-pr-7"} {
		if tm.Runs(undone) == 0 {
			tm.server.Bare.Git("cat-file", "-e", "nyl-previews/main/pr-7/state:units/"+name+".json")
		}
	}
}

// finishDown does what an operator would, and returns how often that was to let a Command's teardown run again.
func finishDown(t *testing.T, p *harness.Project) (repeats int) {
	t.Helper()
	p.JSON(0, "lease", "break", "-e", "pr-7", "--reason", "its runner is gone")
	if report := p.Run("preview", "down", "7", "-o", "json").Report(); report.ExitCode != 0 {
		report.WantStates("app=uncertain").WantFinding("NYL-PREVIEW-REMAINS", "nyl preview down 7")
		p.JSON(0, "recover", "--retry", "-e", "pr-7", "-u", "app", "--reason", "checked by hand")
		p.JSON(0, "preview", "down", "7")
		return 1
	}
	return 0
}

func TestAPreviewWhoseUpWasKilledIsTornDown(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	tm := newTeam(t, previewTemplate(""), previewApp("wait go"))
	run := tm.runner().Start("preview", "up", "7")
	run.WaitFor("app to start", func() bool { return tm.Runs("pr-7/app") == 1 })
	killWithWorkers(t, run)
	tm.Raise("go")

	cleaner := tm.runner()
	cleaner.JSON(2, "preview", "down", "7").WantFinding("NYL-STATE-BUSY", "nyl lease break -e pr-7")
	cleaner.JSON(0, "lease", "break", "-e", "pr-7", "--reason", "the job was cancelled")
	cleaner.JSON(0, "preview", "down", "7").WantStates("app=removed")
	tm.wantJournal(t, "pr-7/app undo-pr-7/app")
	wantPreviewRefs(t, tm.server)
}
