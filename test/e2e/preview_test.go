package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"nyl/internal/testenv"
	"nyl/test/harness"
)

const previewMarker = "refs/heads/nyl-previews/main/_project"

// previewed gives a unit's manifest the label that previewTemplate selects.
func previewed(manifest string) string {
	return strings.Replace(manifest, "metadata: {", "metadata: {labels: {preview: 'true'}, ", 1)
}

func previewTemplate(settings string) string {
	return teamEnvironment("pr", "unitSelector: {matchLabels: {preview: 'true'}}, preview: {"+settings+"}")
}

// previewApp is a Command that counts its runs and teardowns by environment.
func previewApp(steps string, fields ...string) string {
	return previewed(harness.Manifest("Command", "app", append([]string{
		fmt.Sprintf("command: [sh, -c, 'cue count {{ environment.name }}/app %s']", steps),
		"teardown: [cue, count, 'undo-{{ environment.name }}/app']",
	}, fields...)...))
}

const (
	baseUnit  = "---\napiVersion: units.gitops.nyl/v1\nkind: Command\nmetadata: {name: net}\nspec: {command: [cue, outputs, '{\"id\": \"net-1\"}'], outputs: {id: {type: string}}}\n"
	readsBase = "values: {id: {fromUnit: {unit: net, output: id}}}"
)

func wantPreviewRefs(t *testing.T, server *testenv.GitServer, previews ...string) {
	t.Helper()
	want := []string{previewMarker}
	for _, name := range previews {
		for _, ref := range []string{"_known/" + name, name + "/sources", name + "/state"} {
			want = append(want, "refs/heads/nyl-previews/main/"+ref)
		}
	}
	slices.Sort(want)
	if got := strings.Fields(server.Bare.Git("for-each-ref", "--format=%(refname)", "refs/heads/nyl-previews")); !slices.Equal(got, want) {
		t.Fatalf("the server has %v, want %v", got, want)
	}
}

// pushGate holds up pushes in a server's hook.
type pushGate struct {
	t   *testing.T
	dir string
}

// holdPushes makes each push that a shell condition picks wait for release. $n is its number, and $refs what it updates.
func holdPushes(t *testing.T, server *testenv.GitServer, condition string) pushGate {
	t.Helper()
	g := pushGate{t, testenv.TempDir(t)}
	server.PreReceive(fmt.Sprintf(`refs=$(cat); cd '%s'; echo >>count; n=$(($(wc -l <count)))
if ! { %s; }; then exit 0; fi
touch "held.$$"
while [ -e count ] && [ ! -s status ]; do sleep 0.02; done
exit "$(cat status)"
`, g.dir, condition))
	t.Cleanup(func() { g.release(1) })
	return g
}

func (g pushGate) held() int {
	files, _ := filepath.Glob(filepath.Join(g.dir, "held.*")) // the pattern is valid
	return len(files)
}

// release ends the waiting hooks with a status.
func (g pushGate) release(status int) {
	if err := os.WriteFile(filepath.Join(g.dir, "status"), fmt.Append(nil, status), 0o600); err != nil {
		g.t.Error(err)
	}
}

func TestAPreviewIsTornDownAfterItsBranchIsDeleted(t *testing.T) {
	t.Parallel()
	tm := newTeam(t, teamEnvironment("dev", ""), previewTemplate("base: dev, ttl: 3d"), baseUnit)
	tm.JSON(0, "reconcile").WantExecuted("net")

	// The branch changes the base's unit too, which must not keep the preview from reading what is deployed.
	tm.Git("checkout", "--quiet", "-b", "feature")
	tm.Replace("units.yaml", "net-1", "net-2")
	tm.Write("undo.sh", "cue count undo-from-the-branch\n")
	tm.Write("app.yaml", previewed(harness.Manifest("Command", "app", "command: [cue, forward]", "teardown: [sh, undo.sh]", "files: [undo.sh]",
		readsBase, "outputs: {id: {type: string}}", "approval: manual")))
	commit := tm.push("Add app")
	job := tm.runner("--branch=feature")
	job.Setenv("GITHUB_REF=refs/pull/7/merge")
	up := job.JSON(0, "preview", "up", "--approve", "app").WantExecuted("app").WantStates("net=")
	if p := up.Previews[0]; up.Environment != "pr-7" || p.PullRequest != 7 || p.Commit != commit || p.Units != 1 || p.Expired || p.Expires <= p.Created {
		t.Errorf("the preview is %+v", p)
	}
	teamWantText(t, job.Run("get", "output", "app/id", "-e", "pr-7").Want(0).Stdout, "net-1")
	wantPreviewRefs(t, tm.server, "pr-7")
	teamWantText(t, tm.server.Bare.Git("show", "nyl-state/main/dev/state:state.json"), `"formatVersion": 1`)
	teamWantText(t, tm.server.Bare.Git("show", "nyl-previews/main/pr-7/state:state.json"), `"formatVersion": 2`)

	tm.Git("push", "--quiet", "origin", ":feature")
	tm.server.Bare.Git("gc", "--quiet", "--prune=now")
	cleaner := tm.runner()
	cleaner.Setenv("CI_MERGE_REQUEST_IID=7")
	cleaner.JSON(0, "preview", "down").WantStates("app=removed")
	tm.wantJournal(t, "undo-from-the-branch")
	wantPreviewRefs(t, tm.server)
	// The clone that knew the preview does not take its state for lost.
	teamWantText(t, job.Run("preview", "down").Want(0).Stdout, "preview pr-7 is not up")
}

func TestTwoUpsThatRaceDoNotPassMax(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	tm := newTeam(t, previewTemplate("max: 1"), previewApp(""))
	// Each has found room, and neither has a ref yet.
	gate := holdPushes(t, tm.server, `echo "$refs" | grep -q /lease`)
	runs := []*harness.Process{tm.runner().Start("preview", "up", "1", "-o", "json"), tm.runner().Start("preview", "up", "2", "-o", "json")}
	runs[0].WaitFor("both to ask for their leases", func() bool { return gate.held() == 2 })
	gate.release(0)
	var winners []string
	for _, run := range runs {
		if report := run.Wait().Report(); report.ExitCode == 0 {
			winners = append(winners, report.Environment)
		} else {
			report.Result.Want(2).Report().WantFinding("NYL-PREVIEW-LIMIT", "its max is 1")
		}
	}
	if len(winners) > 1 || len(tm.Journal()) != len(winners) {
		t.Fatalf("%v came up, and these ran: %v", winners, tm.Journal())
	}
	wantPreviewRefs(t, tm.server, winners...)
}

func TestGCChecksAgainUnderTheLease(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	tm := newTeam(t, previewTemplate("ttl: 1ms"), previewApp(""))
	tm.JSON(0, "preview", "up", "1")
	tm.JSON(0, "preview", "up", "2")
	tm.Replace("units.yaml", "ttl: 1ms", "ttl: 3d")
	tm.push("Let previews live longer")

	gate := holdPushes(t, tm.server, `[ $n = 1 ]`)
	gc := tm.runner().Start("preview", "gc")
	gc.WaitFor("gc to ask for the lease of pr-1", func() bool { return gate.held() == 1 })
	tm.JSON(0, "preview", "up", "1").WantExecuted()
	gate.release(0)
	teamWantText(t, gc.Wait().Want(0).Stdout, "pr-1 has been renewed", "pr-2 is down")
	tm.wantJournal(t, "pr-1/app pr-2/app undo-pr-2/app")
	wantPreviewRefs(t, tm.server, "pr-1")
}

func TestADeclaredEnvironmentNeverFailsOnThePreviewsRepository(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	store := testenv.StartGitServer(t)
	tm := newTeam(t, teamEnvironment("dev", ""), previewTemplate("base: dev, repository: '"+store.URL+"'"), baseUnit, previewApp("", readsBase))
	tm.JSON(0, "reconcile", "-u", "net")
	refs := tm.serverRefs()
	tm.runner().JSON(0, "preview", "up", "7").WantExecuted("app")
	if wantPreviewRefs(t, store, "pr-7"); tm.serverRefs() != refs {
		t.Errorf("the preview wrote to the project's repository:\n%s", tm.serverRefs())
	}

	store.GoAway()
	runner := tm.runner()
	if findings := runner.JSON(0, "reconcile", "--all-environments").Findings; len(findings) > 0 {
		t.Errorf("got %v", findings)
	}
	runner.JSON(0, "teardown", "--all", "--yes").WantStates("net=removed").WantFinding("NYL-PREVIEW-READER", "not all of them can be read")
	runner.JSON(1, "preview", "list").WantFinding("NYL-STATE-UNREACHABLE", store.URL)

	store.ComeBack()
	runner.JSON(0, "reconcile", "-u", "net")
	runner.JSON(0, "teardown", "--all", "--yes").WantStates("net=removed").WantFinding("NYL-PREVIEW-READER", "net in dev is read by the previews pr-7")
	runner.JSON(0, "preview", "down", "7").WantStates("app=removed")
	wantPreviewRefs(t, store)
}

func TestAHundredPreviewsAddNoWorkToARunInProduction(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	tool := harness.OpenTofu
	// work applies a unit with a native state from a fresh clone, and returns the git processes and the objects that it took.
	work := func(previews int) string {
		tm := newTeamWithoutState(t, teamEnvironment("production", ""), previewTemplate("base: production"), tool.Unit("db"), previewApp(""))
		tm.WriteModule("db", `resource "terraform_data" "a" {}`)
		tm.shareIn("origin")
		tm.Run("state", "init").Want(0)
		if previews > 0 {
			tm.JSON(0, "preview", "up", "0")
			copyPreview(t, tm, previews-1)
		}
		runner, trace := tm.runner(), filepath.Join(testenv.TempDir(t), "trace")
		objects := func() int {
			return strings.Count(runner.Git("cat-file", "--batch-all-objects", "--batch-check"), " commit ")
		}
		before := objects()
		runner.Setenv("GIT_TRACE=" + trace)
		runner.JSON(0, "reconcile", "-u", "db").WantExecuted("db")
		runner.JSON(0, "status")
		processes, commits := strings.Count(readTestFile(t, trace), "trace: built-in: git "), objects()-before
		if listed := runner.JSON(0, "preview", "list").Previews; len(listed) != previews || processes == 0 {
			t.Fatalf("%d previews are listed, and %d processes counted", len(listed), processes)
		}
		if fetches := strings.Count(readTestFile(t, trace), "trace: built-in: git fetch"); fetches > 10 {
			t.Errorf("with the list, there were %d fetches", fetches)
		}
		return fmt.Sprintf("%d git processes, %d new commits", processes, commits)
	}
	if none, hundred := work(0), work(100); none != hundred {
		t.Errorf("no previews: %s; a hundred: %s", none, hundred)
	} else {
		t.Log(none)
	}
}

// copyPreview makes further previews on the server that are like pr-0.
func copyPreview(t *testing.T, tm team, count int) {
	t.Helper()
	const original = "refs/heads/nyl-previews/main/pr-0/"
	header := tm.server.Bare.Git("show", original+"state:state.json")
	var script strings.Builder
	for i := 1; i <= count; i++ {
		name := fmt.Sprint("pr-", i)
		own := strings.NewReplacer(`"pr-0"`, `"`+name+`"`, `"id": "0"`, fmt.Sprintf(`"id": "%d"`, i)).Replace(header)
		fmt.Fprintf(&script, "commit refs/heads/nyl-previews/main/%s/state\nmark :%d\ncommitter A <a@example.com> 0 +0000\ndata 0\nfrom %sstate\n", name, i, original)
		fmt.Fprintf(&script, "M 644 inline state.json\ndata %d\n%s\n", len(own), own)
		fmt.Fprintf(&script, "reset refs/heads/nyl-previews/main/_known/%s\nfrom :%d\n", name, i)
		fmt.Fprintf(&script, "reset refs/heads/nyl-previews/main/%s/sources\nfrom %ssources\n", name, original)
	}
	tm.server.Bare.Write("copies", script.String())
	tm.server.Bare.Git("-c", "alias.copy=!git fast-import --quiet <copies", "copy")
}

func TestAPreviewWithARemoteModuleASharedBackendAndSecretsComesAndGoes(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	modules := testenv.NewRepo(t)
	modules.Write("app/.terraform.lock.hcl", "")
	modules.Write("app/main.tf", `
variable "password" { sensitive = true }
variable "token" { sensitive = true }
resource "terraform_data" "a" {
  provisioner "local-exec" { command = "test ${var.password}/${var.token} = from-the-base/of-the-template && cue count made" }
  provisioner "local-exec" {
    when    = destroy
    command = "cue count destroyed"
  }
}`)
	backend := "---\napiVersion: gitops.nyl/v1\nkind: ProviderConfig\nmetadata: {name: states}\n" +
		"spec: {type: local, config: {path: '{{ project.stateDir }}/{{ environment.name }}-{{ unit.name }}'}}\n"
	tm := newTeamWithoutState(t, teamEnvironment("dev", ""), previewTemplate("base: dev"), backend,
		harness.OpenTofu.Unit("db", "outputs: {password: {type: string, sensitive: true}}"),
		previewed(harness.Manifest("OpenTofu", "app",
			fmt.Sprintf("source: {repository: %q, commit: %q, path: app}", modules.Dir, modules.Commit("Add app")), "context: {backend: states}",
			"variables: {password: {fromUnit: {unit: db, output: password}}}", "env: {secrets: {TF_VAR_token: token}}")))
	tm.WriteModule("db", "output \"password\" {\n  value = \"from-the-base\"\n  sensitive = true\n}")
	sealSecrets(t, tm.Project, map[string]string{"token": "of-the-template"})
	tm.Git("add", ".")
	tm.Git("mv", "secrets.enc.json", "pr.enc.json")
	tm.Write("nyl.toml", "[state]\nrepository = 'origin'\n[secrets]\nprovider = 'sops'\npath = '{{ environment.name }}.enc.json'\n")
	tm.push("Add the units")
	tm.Run("state", "init").Want(0)
	tm.JSON(0, "reconcile", "-u", "db")
	tm.JSON(0, "preview", "up", "7").WantExecuted("app")
	tm.runner().JSON(0, "preview", "down", "7").WantStates("app=removed")
	tm.wantJournal(t, "made destroyed")
}
