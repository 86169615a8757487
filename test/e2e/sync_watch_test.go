package e2e

import (
	"strings"
	"syscall"
	"testing"

	"nyl/internal/testenv"
	"nyl/test/harness"
)

// watchedUnit is a Command that is always due for its check, and may be repaired.
func watchedUnit(name, command, verify string) string {
	return harness.Manifest("Command", name, "command: [cue, "+command+"]", "verify: [cue, "+verify+"]", "sync: {period: 1ms, policy: apply}")
}

func TestWatchSurvivesFailuresAndReloads(t *testing.T) {
	t.Parallel()
	p := harness.NewProject(t)
	p.Write("sick.yaml", watchedUnit("sick", "count, sick", "count, sick-check, exit, '1'"))
	p.Write("slow.yaml", harness.Manifest("Command", "slow", "command: [cue, count, slow, wait, go]"))
	p.Write("web.yaml", harness.Manifest("Command", "web", "command: [cue, count, web, lower, drift]", "verify: [cue, drift-if, drift]"))
	p.Commit("Add units")
	p.JSON(0, "reconcile", "-u", "sick", "-u", "web")

	busy := p.Start("reconcile")
	busy.WaitFor("the lease to be taken", func() bool { return p.Runs("slow") == 1 })
	watch := p.Start("sync", "--watch")
	watch.WaitFor("word of the busy lease", func() bool { return strings.Contains(watch.Stderr(), "NYL-STATE-BUSY") })
	if p.Runs("sick-check") > 0 {
		t.Fatal("a unit was checked under another run's lease")
	}
	p.Raise("go")
	busy.Wait().Want(0)
	watch.WaitFor("a failing check to be made again", func() bool { return p.Runs("sick-check") >= 2 })
	if told := strings.Count(watch.Stderr(), "NYL-STATE-BUSY"); told != 1 {
		t.Errorf("the busy lease was told of %d times", told)
	}

	// It holds the lease only while it works, so another writer gets a turn.
	p.JSON(0, "hold", "-u", "sick", "--reason", "it fails", "--wait-lease", "2m")

	p.Write("web.yaml", "apiVersion: units.gitops.nyl/v1\nkind: [")
	watch.WaitFor("word of the broken manifest", func() bool { return strings.Contains(watch.Stderr(), "web.yaml") })
	p.Raise("drift")
	p.Write("web.yaml", watchedUnit("web", "count, web, lower, drift", "drift-if, drift"))
	p.Commit("Schedule web")
	watch.WaitFor("a clean check after the repair", func() bool { return strings.Contains(watch.Stderr(), "[web] current") })

	watch.Signal(syscall.SIGTERM)
	result := watch.Wait().Want(0)
	if p.Runs("web") != 2 {
		t.Errorf("want one repair: %v\n%s", p.Journal(), result)
	}
	p.JSON(0, "resume", "-u", "sick")
}

func TestWatchStopsCleanlyDuringACheck(t *testing.T) {
	t.Parallel()
	p := harness.NewProject(t)
	p.Write("web.yaml", watchedUnit("web", "count, web", "count, check, wait, never"))
	p.Commit("Add web")
	p.JSON(0, "reconcile")

	watch := p.Start("sync", "--watch")
	watch.WaitFor("the check", func() bool { return p.Runs("check") == 1 })
	watch.Signal(syscall.SIGTERM)
	watch.Wait().Want(0)
	p.JSON(0, "status").WantStates("web=current")
	p.JSON(0, "hold", "-u", "web", "--reason", "the lease is free")
}

func TestWatchGoesOnBesideABusyEnvironment(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	p := harness.NewProject(t)
	p.Write("environments.yaml", teamEnvironment("east", "")+teamEnvironment("west", ""))
	p.Write("web.yaml", watchedUnit("web", "count, '{{ environment.name }}', lower, '{{ environment.name }}-drift'", "drift-if, '{{ environment.name }}-drift'"))
	p.Write("slow.yaml", harness.Manifest("Command", "slow", "command: [cue, count, slow, wait, go]"))
	p.Commit("Add units")
	p.JSON(0, "reconcile", "--all-environments", "-u", "web")
	p.Raise("east-drift")
	p.Raise("west-drift")

	busy := p.Start("reconcile", "-e", "east")
	busy.WaitFor("the lease to be taken", func() bool { return p.Runs("slow") == 1 })
	watch := p.Start("sync", "--watch", "--all-environments")
	watch.WaitFor("the repair in west", func() bool { return p.Runs("west") == 2 && strings.Contains(watch.Stderr(), "NYL-STATE-BUSY") })
	if p.Runs("east") > 1 {
		t.Fatal("a unit was repaired under another run's lease")
	}
	p.Raise("go")
	busy.Wait().Want(0)
	watch.WaitFor("a clean check in east", func() bool { return strings.Contains(watch.Stderr(), "[east/web] current") })
	watch.Signal(syscall.SIGTERM)
	if result := watch.Wait().Want(0); p.Runs("east") != 2 || p.Runs("west") != 2 {
		t.Errorf("want one repair in each: %v\n%s", p.Journal(), result)
	}
}

func TestWatchRefusesAWrongCommandLine(t *testing.T) {
	t.Parallel()
	p := harness.NewProject(t)
	p.Write("web.yaml", watchedUnit("web", "count, web", "exit, '0'"))
	p.Commit("Add web")
	p.JSON(1, "sync", "--watch", "-u", "wbe").WantFinding("NYL-USAGE", "web")
	p.JSON(1, "sync", "--watch", "-e", "staging").WantFinding("NYL-USAGE", "staging")
}

func TestSyncNeverRepairsAnUncertainUnit(t *testing.T) {
	t.Parallel()
	p := harness.NewProject(t)
	// With its worker killed, a run never reports back.
	p.Write("web.yaml", harness.Manifest("Command", "web", `command: [sh, -c, 'cue count web fail-if crash || kill -9 $PPID']`,
		"verify: [cue, exit, '2']", "idempotent: true", "sync: {period: 1ms, policy: full-control}"))
	p.Commit("Add web")
	p.JSON(0, "reconcile")
	p.Raise("crash")
	p.JSON(4, "sync").WantStates("web=uncertain")

	p.Lower("crash")
	p.JSON(4, "sync").WantStates("web=uncertain").WantExecuted()
	if p.Runs("web") != 2 {
		t.Errorf("the uncertain unit ran again: %v", p.Journal())
	}
}
