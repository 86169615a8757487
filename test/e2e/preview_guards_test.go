package e2e

import (
	"strings"
	"testing"

	"nyl/internal/testenv"
	"nyl/test/harness"
)

// countedModule counts each time that its resource is made or destroyed, by the environment that made it.
const countedModule = `
variable "owner" { type = string }
resource "terraform_data" "a" {
  input = var.owner
  provisioner "local-exec" { command = "cue count made-${self.input}" }
  provisioner "local-exec" {
    when    = destroy
    command = "cue count destroying-${self.input} wait go count destroyed-${self.input}"
  }
}`

const ownedByEnvironment = "variables: {owner: '{{ environment.name }}'}"

// rewritePreview commits by hand on top of a preview's state, and pushes that under a name.
func rewritePreview(tm team, from, to string, edit func(*harness.Project)) {
	clone := tm.In(tm.server.Clone("--branch=nyl-previews/main/" + from + "/state"))
	edit(clone)
	clone.Commit("Edit the record")
	clone.Git("push", "--quiet", "origin", "HEAD:refs/heads/nyl-previews/main/"+to+"/state")
}

func TestNoPreviewReachesADeclaredEnvironmentsNativeState(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	backend := testenv.StartStateServer(t)
	own := backend.Address("{{ environment.name }}")
	tm := newTeamWithoutState(t, teamEnvironment("live-eu", ""), previewTemplate("ttl: 1ms"),
		previewed(harness.Manifest("OpenTofu", "db", "source: {path: db}", "backend: {address: '"+own+"'}", ownedByEnvironment)))
	tm.WriteModule("db", countedModule)
	tm.Write("db/backend.tf", "terraform {\n  backend \"http\" {}\n}\n")
	tm.shareIn("origin")
	tm.Run("state", "init").Want(0)
	tm.Raise("go")
	tm.JSON(0, "reconcile").WantExecuted("db")
	tm.JSON(0, "preview", "up", "7").WantExecuted("db")
	live, liveRefs := string(backend.State("live-eu")), tm.server.Bare.Git("for-each-ref", "refs/heads/nyl-state")
	// The same state by another address, which no comparison of scopes can see through.
	alias := backend.Address("live-eu") + "?alias=1"

	manifests := tm.Read("units.yaml")
	onBranch := func(old, replacement string, status int, args ...string) harness.Report {
		t.Helper()
		tm.Write("units.yaml", strings.Replace(strings.Replace(manifests, teamEnvironment("live-eu", ""), "", 1), old, replacement, 1))
		return tm.JSON(status, append(args, "--worktree")...)
	}
	onBranch(own, backend.Address("live-eu"), 1, "preview", "up", "8").WantFinding("NYL-SCOPE-CONFLICT", "db in live-eu", "db in pr-8")
	onBranch("name: pr", "name: live", 1, "preview", "up", "eu").WantFinding("NYL-PREVIEW-NAME", "live-eu is the name of an environment")
	onBranch(own, alias+"{{ environment.name }}", 3, "preview", "up", "8").WantFinding("NYL-SCOPE-CONFLICT", "has met the native state of db in live-eu")
	tm.Git("checkout", "--quiet", "units.yaml")
	tm.JSON(1, "state", "mv", "db", "db", "--to-environment", "pr-8").WantFinding("NYL-USAGE", "can't move into a preview")
	tm.JSON(0, "preview", "down", "8")

	// A record that is all the declared unit's, but for the scope that it states.
	record := tm.server.Bare.Git("show", "nyl-state/main/live-eu/state:units/db.json")
	scope := `"address": "` + strings.TrimPrefix(backend.Address("live-eu"), "http://")
	if !strings.Contains(record, scope) {
		t.Fatalf("%s is not in %s", scope, record)
	}
	record = strings.Replace(record, scope, scope+"-not", 1)
	rewritePreview(tm, "pr-7", "pr-7", func(state *harness.Project) { state.Write("units/db.json", record) })
	tm.runner().JSON(1, "preview", "down", "7").WantFinding("NYL-SCOPE-CONFLICT", "db in live-eu", "db in pr-7", "state forget")

	rewritePreview(tm, "pr-7", "pr-7", func(state *harness.Project) { state.Replace("units/db.json", backend.Address("live-eu"), alias) })
	rewritePreview(tm, "pr-7", "live-eu", func(state *harness.Project) { state.Replace("state.json", `"pr-7"`, `"live-eu"`) })
	gc := tm.runner().Run("preview", "gc").Want(3)
	teamWantText(t, gc.String(), "has met the native state of db in live-eu", "live-eu is the name of an environment that is no preview")

	tm.wantJournal(t, "made-live-eu made-pr-7")
	if string(backend.State("live-eu")) != live || tm.server.Bare.Git("for-each-ref", "refs/heads/nyl-state") != liveRefs {
		t.Error("the declared environment's native state or records changed")
	}
	tm.JSON(0, "state", "forget", "-e", "pr-7", "-u", "db")
	tm.JSON(0, "preview", "down", "7")
}
