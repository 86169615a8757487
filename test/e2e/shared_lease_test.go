package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"nyl/internal/testenv"
	"nyl/test/harness"
)

func TestEightRacingClonesRunEachUnitOnce(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	const clones, rounds = 8, 4
	input := "files: [round]"
	tm := newTeam(t, teamUnit("a", "", input), teamUnit("b", "", input, "dependsOn: [a]"), teamUnit("c", "", input))
	runners := make([]*harness.Project, clones)
	for round := 1; round <= rounds; round++ {
		tm.Write("round", fmt.Sprint(round))
		tm.push("Change every unit")
		for i := range runners {
			if runners[i] == nil {
				runners[i] = tm.runner()
			} else {
				runners[i].Git("pull", "--quiet", "--ff-only", tm.Dir, "main")
			}
		}
		// In every other round the losers give way, and in the others they wait.
		wait := []string{"10m", "0s"}[round%2]
		var runs []*harness.Process
		for _, runner := range runners {
			runs = append(runs, runner.Start("reconcile", "-o", "json", "--wait-lease", wait))
		}
		for _, run := range runs {
			if result := run.Wait(); result.Status == 2 && wait == "0s" {
				result.Report().WantExecuted().WantFinding("NYL-STATE-BUSY")
			} else {
				result.Want(0).Report().WantStates("a=current", "b=current", "c=current")
			}
		}
		if tm.Runs("a") != round || tm.Runs("b") != round || tm.Runs("c") != round {
			t.Fatalf("after round %d these have run: %v", round, tm.Journal())
		}
	}
	if strings.Contains(tm.serverRefs(), teamLeaseRef) {
		t.Error("a lease was left behind")
	}
}

func TestTheLeaseNamesItsHolderAndCanBeWaitedFor(t *testing.T) {
	t.Parallel()
	tm := newTeam(t, teamUnit("a", "wait go"))
	runner := tm.runner()
	runner.Setenv("GITLAB_USER_LOGIN=deployer", "CI_JOB_URL=https://ci.example.com/jobs/7")
	holder := runner.Start("reconcile")
	holder.WaitFor("a to start", func() bool { return tm.Runs("a") == 1 })

	tm.JSON(0, "status").WantStates("a=running")
	tm.JSON(2, "hold", "-u", "a", "--reason", "test", "--wait-lease", "10ms").
		WantFinding("NYL-STATE-BUSY", "deployer (https://ci.example.com/jobs/7)", "reconcile", "--wait-lease", "nyl lease break")
	waiter := tm.Start("reconcile", "-o", "json", "--wait-lease", "10m")
	waiter.WaitFor("its notice", func() bool { return strings.Contains(waiter.Stderr(), "deployer") })
	tm.Raise("go")
	holder.Wait().Want(0)
	waiter.Wait().Want(0).Report().WantExecuted().WantStates("a=current")
}

func TestAPausedRunnerWhoseLeaseWasBrokenWritesNothing(t *testing.T) {
	t.Parallel()
	tm := newTeam(t, teamUnit("a", "wait go"), teamUnit("b", "", "dependsOn: [a]"))
	paused := tm.runner().Start("reconcile", "-o", "json")
	paused.WaitFor("a to start", func() bool { return tm.Runs("a") == 1 })
	paused.Signal(syscall.SIGSTOP)
	defer paused.Signal(syscall.SIGCONT)

	tm.JSON(1, "lease", "break").WantFinding("NYL-USAGE", "reason")
	tm.Run("lease", "break", "--reason", "the runner hangs").Want(0)
	tm.JSON(4, "reconcile").WantExecuted().WantStates("a=uncertain", "b=blocked")
	refs := tm.serverRefs()

	tm.Raise("go")
	paused.Signal(syscall.SIGCONT)
	paused.Wait().Want(4).Report().WantStates("a=uncertain").WantFinding("NYL-LEASE-LOST")
	if now := tm.serverRefs(); now != refs {
		t.Errorf("the refs moved from\n%s\nto\n%s", refs, now)
	}
	tm.wantJournal(t, "a")
	teamWantText(t, tm.Run("history").Want(0).Stdout, "break the lease of", "the runner hangs")
}

func TestTheNextRunConvergesAfterTheRemoteWentAway(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	// interrupted returns a runner whose remote went away while a was running.
	interrupted := func(t *testing.T, fields ...string) (team, *harness.Project) {
		t.Helper()
		t.Parallel()
		tm := newTeam(t, teamUnit("a", "wait go", fields...), teamUnit("b", "", "dependsOn: [a]"))
		runner := tm.runner()
		run := runner.Start("reconcile", "-o", "json")
		run.WaitFor("a to start", func() bool { return tm.Runs("a") == 1 })
		tm.server.GoAway()
		tm.Raise("go")
		run.Wait().Want(4).Report().WantExecuted("a").WantStates("a=uncertain").WantFinding("NYL-STATE-WRITE")
		tm.server.ComeBack()
		return tm, runner
	}
	t.Run("in the same clone", func(t *testing.T) {
		tm, runner := interrupted(t)
		runner.JSON(0, "reconcile").WantStates("a=current", "b=current")
		tm.wantJournal(t, "a b")
	})
	t.Run("in another clone", func(t *testing.T) {
		tm, _ := interrupted(t, "idempotent: true")
		tm.Run("lease", "break", "--reason", "the runner is gone").Want(0)
		tm.JSON(0, "reconcile").WantStates("a=current", "b=current")
		tm.wantJournal(t, "a a b")
	})
}

func TestNothingIsAppliedUnlessItsAttemptIsRecorded(t *testing.T) {
	t.Parallel()
	tm := newTeam(t, teamUnit("a", "", "env: {secrets: {TOKEN: token}}"))
	// Secrets are fetched after the lease is taken, and before the attempt is recorded.
	tm.Write("nyl.toml", tm.Read("nyl.toml")+"[secrets]\nprovider = 'command'\ncommand = ['cue', 'count', 'secret', 'wait', 'go', 'print']\n")
	tm.push("Add a secret")
	run := tm.Start("reconcile", "-o", "json")
	run.WaitFor("the secret to be fetched", func() bool { return tm.Runs("secret") == 1 })
	tm.server.GoAway()
	tm.Raise("go")
	run.Wait().Want(1).Report().WantExecuted().WantFinding("NYL-STATE-WRITE")
	tm.wantJournal(t, "secret")

	tm.server.ComeBack()
	tm.JSON(0, "reconcile").WantExecuted("a")
}

func TestAPushWhoseAnswerWasLostCountsAsDone(t *testing.T) {
	t.Parallel()
	tm := newTeam(t, teamUnit("a", "wait go"), teamUnit("b", "", "dependsOn: [a]"))
	tm.server.DropNextPushAnswer()
	run := tm.Start("reconcile", "-o", "json")
	run.WaitFor("a to start", func() bool { return tm.Runs("a") == 1 })
	tm.server.DropNextPushAnswer()
	tm.Raise("go")
	run.Wait().Want(0).Report().WantExecuted("a", "b")
	if log := tm.server.Bare.Git("log", "--format=%B", teamStateRef); strings.Count(log, "Change: a: applied") != 1 {
		t.Errorf("a's receipt is not recorded exactly once:\n%s", log)
	}
}

func TestARunThatWaitedReadsOtherEnvironmentsAfresh(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	in := func(environment, manifest string) string {
		return strings.Replace(manifest, "metadata: {", "metadata: {labels: {in: "+environment+"}, ", 1)
	}
	const zone = "outputs: {zone: {type: string}}"
	tm := newTeam(t,
		teamEnvironment("global", "unitSelector: {matchLabels: {in: global}}"), teamEnvironment("prod", "unitSelector: {matchLabels: {in: prod}}"),
		in("global", teamUnit("dns", "forward", "values: {zone: z1}", zone)),
		in("prod", teamUnit("slow", "wait go")),
		in("prod", teamUnit("app", "forward", "values: {zone: {fromUnit: {environment: global, unit: dns, output: zone}}}", zone)))
	tm.JSON(0, "reconcile", "-e", "global")
	holder := tm.Start("reconcile", "-e", "prod", "-u", "slow")
	holder.WaitFor("slow to start", func() bool { return tm.Runs("slow") == 1 })
	waiter := tm.runner().Start("reconcile", "-e", "prod", "-o", "json", "--wait-lease", "10m")
	waiter.WaitFor("its notice", func() bool { return strings.Contains(waiter.Stderr(), "waiting") })

	tm.Replace("units.yaml", "z1", "z2")
	tm.push("Change the zone")
	tm.JSON(0, "reconcile", "-e", "global").WantExecuted("dns")
	tm.Raise("go")
	holder.Wait().Want(0)
	waiter.Wait().Want(2).Report().WantExecuted().WantStates("app=blocked")
}
