package e2e

import (
	"strings"
	"syscall"
	"testing"

	"nyl/internal/testenv"
)

func TestALatePipelineCannotRollBack(t *testing.T) {
	t.Parallel()
	tm := newTeam(t, teamUnit("a", "", "files: [version]"))
	tm.Write("version", "1")
	tm.push("Release 1")
	late := tm.runner()
	tm.Write("version", "2")
	tm.push("Release 2")
	tm.runner().JSON(0, "reconcile").WantExecuted("a")

	late.JSON(1, "reconcile").WantFinding("NYL-SOURCE-ROLLBACK", "--allow-rollback")
	tm.wantJournal(t, "a")
	late.JSON(0, "reconcile", "--allow-rollback").WantExecuted("a")
}

func TestALatePipelineIsRefusedAfterItHasWaited(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	tm := newTeam(t, teamUnit("a", "wait go", "files: [version]"))
	tm.Write("version", "1")
	tm.push("Release 1")
	late := tm.runner()
	holder := tm.Start("reconcile")
	holder.WaitFor("a to start", func() bool { return tm.Runs("a") == 1 })
	waiter := late.Start("reconcile", "-o", "json", "--wait-lease", "10m")
	waiter.WaitFor("its notice", func() bool { return strings.Contains(waiter.Stderr(), "waiting") })
	waiter.Signal(syscall.SIGSTOP)
	defer waiter.Signal(syscall.SIGCONT)
	tm.Raise("go")
	holder.Wait().Want(0)
	tm.Write("version", "2")
	tm.push("Release 2")
	tm.JSON(0, "reconcile").WantExecuted("a")

	waiter.Signal(syscall.SIGCONT)
	waiter.Wait().Want(1).Report().WantFinding("NYL-SOURCE-ROLLBACK")
	tm.wantJournal(t, "a a")
}

func TestOnlyTheRemotesProtectedBranchesCount(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	tm := newTeam(t, teamEnvironment("default", "protectedRefs: [main]"), teamUnit("a", ""))
	behind := tm.runner()
	tm.push("Move main on")
	behind.JSON(0, "reconcile").WantExecuted("a")

	tm.Replace("units.yaml", "protectedRefs: [main]", "")
	tm.Replace("units.yaml", "count, a", "count, changed")
	tm.Commit("Lift the protection")
	tm.Git("tag", "main")
	tm.Git("update-ref", "refs/remotes/origin/main", "HEAD")
	tm.Git("push", "--quiet", "origin", "HEAD:refs/heads/feature", "refs/tags/main")
	tm.JSON(1, "reconcile").WantFinding("NYL-SOURCE-UNPROTECTED", "main")
	branch := tm.runner("--branch=feature")
	branch.JSON(1, "reconcile").WantFinding("NYL-SOURCE-UNPROTECTED", "main")
	branch.JSON(0, "plan").WantStates("a=due")

	tm.Git("push", "--quiet", "origin", "HEAD:refs/heads/main")
	branch.JSON(0, "reconcile").WantExecuted("a")
	tm.wantJournal(t, "a changed")
}
