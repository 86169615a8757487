package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"nyl/internal/testenv"
	"nyl/test/harness"
)

func TestStateInitPublishesLocalStateToEveryRunner(t *testing.T) {
	t.Parallel()
	tm := newTeamWithoutState(t, teamUnit("a", ""))
	tm.push("Add a")
	tm.JSON(1, "state", "init").WantFinding("NYL-STATE-UNINITIALISED", "state.repository")
	tm.JSON(0, "reconcile").WantExecuted("a")

	tm.shareIn("origin")
	runner := tm.runner()
	runner.JSON(1, "reconcile").WantFinding("NYL-STATE-UNINITIALISED", "nyl state init")
	teamWantText(t, tm.Run("state", "init").Want(0).Stdout, "published the state of environment default")
	refs := tm.serverRefs()
	tm.Run("state", "init").Want(0)
	if tm.serverRefs() != refs {
		t.Error("a second state init wrote something")
	}

	if report := runner.JSON(0, "reconcile").WantExecuted().WantStates("a=current"); len(report.Findings) > 0 {
		t.Errorf("shared state in CI gave %v", report.Findings)
	}
	pushes := tm.server.Pushes()
	runner.JSON(0, "reconcile").WantExecuted()
	if tm.server.Pushes() != pushes {
		t.Error("a run with nothing to do pushed")
	}

	tm.server.GoAway()
	runner.JSON(1, "reconcile").WantFinding("NYL-STATE-UNREACHABLE", tm.server.URL)
	runner.Run("validate").Want(0)
	tm.wantJournal(t, "a")
}

func TestReadersNeedOnlyReadAccessAndTakeNoLease(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	tm := newTeam(t,
		harness.Manifest("Command", "a", `command: [cue, outputs, '{"id": "a-1"}']`, "verify: [cue]", "outputs: {id: {type: string}}"),
		teamUnit("b", "", "approval: manual"))
	tm.JSON(2, "reconcile").WantExecuted("a")
	reader, refs := tm.runner(), tm.serverRefs()
	tm.server.Authorize(reader.Repo, testenv.GitReader)

	for command, want := range map[string]string{
		"status": "current", "plan": "--approve b", "graph": "a [current]", "history": "a: applied",
		"get output a/id": "a-1", "verify --no-record -u a": "1 current", "plan --destroy -u a": "pending-teardown",
	} {
		teamWantText(t, reader.Run(strings.Fields(command)...).Want(0).Stdout, want)
	}
	refused := reader.JSON(1, "reconcile", "--approve", "b")
	refused.WantFinding("NYL-STATE-WRITE", "403", "nyl-state/main/")
	if strings.Contains(refused.Result.String(), testenv.GitPassword) || tm.serverRefs() != refs {
		t.Errorf("the password was shown, or a reader wrote:\n%s", refused.Result)
	}
	tm.wantJournal(t, "")
}

func TestStateInARepositoryOfItsOwn(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	tm, store := newTeamWithoutState(t, teamEnvironment("default", "protectedRefs: [main]"), teamUnit("a", "")), testenv.StartGitServer(t)
	tm.shareIn(store.URL)
	tm.Run("state", "init").Want(0)
	tm.runner().JSON(0, "reconcile").WantExecuted("a")
	if strings.Contains(tm.serverRefs(), "nyl-state") {
		t.Errorf("the source repository holds state:\n%s", tm.serverRefs())
	}
	teamWantText(t, store.Bare.Git("ls-tree", "-r", "--name-only", teamStateRef), "state.json", "units/a.json")

	// Neither a fork named origin nor the lack of any remote makes a commit protected.
	fork := testenv.StartGitServer(t)
	own := tm.In(tm.server.Clone())
	own.Git("remote", "rename", "origin", "upstream")
	own.Git("remote", "add", "origin", fork.URL)
	own.Replace("units.yaml", "count, a", "count, unreviewed")
	own.Commit("Change a")
	own.Git("push", "--quiet", "origin", "main")
	own.JSON(1, "reconcile").WantFinding("NYL-SOURCE-UNPROTECTED", tm.server.URL)
	own.Git("remote", "remove", "origin")
	own.Git("remote", "remove", "upstream")
	own.JSON(1, "reconcile").WantFinding("NYL-SOURCE-UNPROTECTED", tm.server.URL)
	tm.wantJournal(t, "a")
}

func TestLinkedWorktreesShareTheStateAndItsWriter(t *testing.T) {
	t.Parallel()
	tm := newTeam(t, teamUnit("a", "wait go"))
	linked := filepath.Join(testenv.TempDir(t), "linked")
	tm.Git("worktree", "add", "--quiet", "--detach", linked)

	first := tm.Start("-C", linked, "reconcile")
	first.WaitFor("a to start", func() bool { return tm.Runs("a") == 1 })
	tm.JSON(2, "reconcile").WantFinding("NYL-STATE-BUSY")
	tm.Raise("go")
	first.Wait().Want(0)
	tm.JSON(0, "status").WantStates("a=current")
	if changes := tm.Git("-C", linked, "status", "--porcelain", "--ignored"); changes != "" {
		t.Errorf("the worktree was touched:\n%s", changes)
	}
}

func TestUntrackedFilesNeverReachSharedState(t *testing.T) {
	t.Parallel()
	tm := newTeamWithoutState(t, teamUnit("before", "", "files: ['private/one']"))
	tm.shareIn("origin")
	tm.Write("private/one", "run with local state\n")
	tm.Write("nyl.toml", "")
	tm.JSON(0, "reconcile", "--worktree").WantExecuted("before")
	tm.Git("checkout", "--quiet", "nyl.toml")
	tm.Run("state", "init").Want(0)

	tm.Write("private/two", "run with shared state\n")
	tm.Write("private/three", "no unit's input\n")
	tm.Write("more.yaml", teamUnit("after", "", "files: ['private/two']"))
	tm.JSON(0, "reconcile", "--worktree").WantExecuted("after")

	objects := tm.server.Bare.Git("cat-file", "--batch-all-objects", "--batch-check")
	for _, file := range []string{"private/one", "private/two", "private/three", "more.yaml"} {
		if strings.Contains(objects, tm.Git("hash-object", file)) {
			t.Errorf("the server has %s", file)
		}
	}
	other := tm.runner().Run("teardown", "-u", "after", "--yes", "-o", "json").Report()
	other.WantFinding("NYL-STATE-SOURCE-LOST", "untracked", "--source")
	tm.Git("clean", "--quiet", "--force", "-d")
	tm.JSON(0, "teardown", "-u", "after", "--yes").WantStates("after=removed")
}

func TestADigestFromOneCloneApprovesInAnother(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	tm := newTeam(t, harness.OpenTofu.Unit("db", "approval: {mode: manual, bind: plan, requireDigest: true}"))
	tm.WriteModule("db", `resource "terraform_data" "a" { input = "one" }`)
	tm.push("Add db")
	reviewer := tm.runner()
	tm.server.Authorize(reviewer.Repo, testenv.GitReader)
	digest := reviewer.JSON(0, "plan").WantStates("db=awaiting-approval").Units["db"].ChangeDigest

	tm.Write("other.yaml", teamUnit("other", ""))
	tm.push("Add an unrelated unit")
	tm.runner().JSON(0, "reconcile", "--approve", "db="+digest, "--approved-by", "the reviewer").WantExecuted("db", "other")
	teamWantText(t, reviewer.Run("history", "db").Want(0).Stdout, digest, "Approved-by: the reviewer", "Reviewed: true")
}

func TestTeardownFromAFreshCloneAfterAForcePush(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	for name, c := range map[string]struct {
		manifest     string
		cloneOptions []string
	}{
		"shallow": {manifest: harness.OpenTofu.Unit("db")},
		"partial": {manifest: harness.Manifest("Command", "db", "command: [cue]", "workingDir: db", "teardown: [sh, undo.sh]"), cloneOptions: []string{"--filter=blob:none", "--no-single-branch"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tm := newTeam(t, c.manifest)
			tm.server.Bare.Git("config", "uploadpack.allowFilter", "true")
			tm.Write("db/undo.sh", "cue count undo-db\n")
			tm.WriteModule("db", `resource "terraform_data" "a" {
				provisioner "local-exec" {
					when    = destroy
					command = "sh undo.sh"
				}
			}`)
			applied := tm.push("Add db")
			tm.runner(c.cloneOptions...).JSON(0, "reconcile").WantExecuted("db")

			tm.Git("rm", "--quiet", "-r", "db", "units.yaml")
			tm.Git("checkout", "--quiet", "--orphan", "rewritten")
			tm.Commit("Start again")
			tm.Git("push", "--quiet", "--force", "origin", "HEAD:main")
			tm.server.Bare.Git("gc", "--quiet", "--prune=now")
			if strings.Contains(tm.server.Bare.Git("cat-file", "--batch-all-objects", "--batch-check"), applied) {
				t.Fatal("the server still has the source commit")
			}

			runner := tm.runner(c.cloneOptions...)
			runner.JSON(0, "reconcile", "--allow-teardown").WantStates("db=removed")
			tm.wantJournal(t, "undo-db")
			if trees := tm.server.Bare.Git("ls-tree", "nyl-state/main/default/sources"); trees != "" {
				t.Errorf("sources that no record names are kept:\n%s", trees)
			}
		})
	}
}
