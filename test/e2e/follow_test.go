package e2e

import (
	"io"
	"net/http"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"nyl/internal/testenv"
	"nyl/test/harness"
)

// follower is nyl reconcile --watch, with the address of its pages.
type follower struct {
	*harness.Process
	t   *testing.T
	url string
}

func startFollower(t *testing.T, p *harness.Project, flags ...string) follower {
	t.Helper()
	f := follower{t: t, Process: p.Start(append([]string{"reconcile", "--watch", "--follow=origin/main", "--interval=1s", "--listen=127.0.0.1:0"}, flags...)...)}
	f.awaitText("/metrics on http://")
	f.url = regexp.MustCompile(`/metrics on (\S+)`).FindStringSubmatch(f.Stderr())[1]
	return f
}

func (f follower) awaitText(text string) {
	f.t.Helper()
	f.WaitFor(text, func() bool { return strings.Contains(f.Stderr(), text) })
}

func (f follower) page(path string) string {
	f.t.Helper()
	response, err := http.Get(f.url + path)
	if err != nil {
		f.t.Fatalf("%v\n%s", err, f.Stderr())
	}
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		f.t.Fatalf("%s: %s, %v", path, response.Status, err)
	}
	return string(page)
}

func (f follower) awaitMetric(text string) {
	f.t.Helper()
	f.WaitFor(text, func() bool { return strings.Contains(f.page("/metrics"), text) })
}

func (f follower) stop() harness.Result {
	f.t.Helper()
	f.Signal(syscall.SIGTERM)
	return f.Wait().Want(0)
}

func followedUnit(name, counter string, fields ...string) string {
	return harness.Manifest("Command", name, append([]string{"command: [cue, count, " + counter + "]"}, fields...)...)
}

func TestFollowDeploysEachPushAndTouchesNoWorkingTree(t *testing.T) {
	t.Parallel()
	environments := teamEnvironment("dev", "") + teamEnvironment("prod", "")
	tm := newTeam(t, environments, followedUnit("web", "'one-{{ environment.name }}'"))
	clone := tm.In(tm.server.Clone("--depth=1"))
	clone.Write("units.yaml", "an edit that is not even a manifest")
	seen := func() string {
		return clone.Git("status", "--porcelain") + clone.Git("for-each-ref", "refs/heads", "refs/remotes") + clone.Read("units.yaml")
	}
	before := seen()

	f := startFollower(t, clone, "--all-environments")
	f.awaitMetric(`nyl_watch_last_reconcile_exit_code{follow="origin/main"} 0`)
	tm.Write("units.yaml", environments+followedUnit("web", "'two-{{ environment.name }}'", "verify: [cue, exit, '2']", "sync: {period: 1ms}"))
	f.awaitMetric(tm.push("Change web"))
	f.awaitMetric(`nyl_unit_drifted{project="main",environment="prod",unit="web",kind="Command"} 1`)
	f.stop()

	for _, counter := range []string{"one-dev", "one-prod", "two-dev", "two-prod"} {
		if tm.Runs(counter) != 1 {
			t.Errorf("want %s once: %v", counter, tm.Journal())
		}
	}
	if after := seen(); after != before {
		t.Errorf("the clone was\n%s\nand is\n%s", before, after)
	}
}

func TestFollowOutlastsWhatIsInItsWay(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	others := followedUnit("slow", "slow, wait, go") + followedUnit("sick", "sick, fail-if, broken", "idempotent: true")
	tm := newTeam(t, others, followedUnit("web", "one"))
	clone := tm.runner()
	tm.Raise("broken")
	busy := tm.Start("reconcile", "-u", "slow")
	busy.WaitFor("the lease to be taken", func() bool { return tm.Runs("slow") == 1 })

	tm.server.GoAway()
	f := startFollower(t, clone)
	f.awaitText("NYL-STATE-UNREACHABLE")
	f.page("/healthz")
	tm.server.ComeBack()
	f.awaitText("NYL-STATE-BUSY")
	tm.Raise("go")
	busy.Wait().Want(0)

	f.awaitMetric(`unit="sick",kind="Command",state="failed"} 1`)
	f.WaitFor("the failing unit to be tried again", func() bool { return tm.Runs("sick") >= 2 })
	tm.Lower("broken")
	f.awaitMetric(`exit_code{follow="origin/main"} 0`)

	tm.Write("units.yaml", "apiVersion: units.gitops.nyl/v1\nkind: [")
	tm.push("Break the manifest")
	f.awaitMetric(`nyl_watch_readable{follow="origin/main"} 0`)
	tm.server.GoAway()
	f.WaitFor("word of the second outage", func() bool { return strings.Count(f.Stderr(), "NYL-STATE-UNREACHABLE") >= 2 })
	tm.server.ComeBack()
	tm.Write("units.yaml", others+followedUnit("web", "two"))
	tm.push("Mend the manifest")
	f.WaitFor("the new commit", func() bool { return tm.Runs("two") == 1 })
	f.awaitMetric(`exit_code{follow="origin/main"} 0`)

	// Work that comes with no commit.
	tm.JSON(0, "teardown", "-u", "web", "--yes", "--wait-lease=2m")
	f.WaitFor("the unit to come back", func() bool { return tm.Runs("two") == 2 })

	result := f.stop()
	if tm.Runs("one") != 1 || tm.Runs("slow") != 1 || strings.Count(result.Stderr, "NYL-STATE-BUSY") != 1 || strings.Contains(result.Stderr, testenv.GitPassword) {
		t.Errorf("after %v: %s", tm.Journal(), result)
	}
}

func TestFollowStopsCleanlyDuringAnApply(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	tm := newTeam(t, harness.OpenTofu.Unit("db"))
	tm.WriteModule("db", `resource "terraform_data" "a" {
  provisioner "local-exec" { command = "cue count db wait go" }
}`)
	tm.push("Add db")
	f := startFollower(t, tm.runner())
	f.WaitFor("the apply", func() bool { return tm.Runs("db") == 1 })
	f.stop()

	tm.Raise("go")
	tm.JSON(0, "reconcile").WantStates("db=current")
}

func TestFollowRefusesAWrongCommandLine(t *testing.T) {
	t.Parallel()
	tm := newTeamWithoutState(t, followedUnit("web", "web"))
	tm.push("Add web")
	for flags, text := range map[string]string{
		"--watch":                                       "needs a branch",
		"--follow origin/main":                          "needs --watch",
		"--watch --follow main":                         "origin/main",
		"--watch --follow origin/mai":                   `no branch "mai"`,
		"--watch --follow origin/main -e staging":       "staging",
		"--watch --follow origin/main --approve web":    "one commit",
		"--watch --follow origin/main --interval 0s":    "too short",
		"--watch --follow origin/main --listen no-port": "--listen",
	} {
		tm.JSON(1, append([]string{"reconcile"}, strings.Fields(flags)...)...).WantFinding("NYL-USAGE", text)
	}
	if tm.Runs("web") > 0 {
		t.Error("the unit ran")
	}
}

func TestPublishRefusesWhatNoSecretCanHold(t *testing.T) {
	t.Parallel()
	p := harness.NewProject(t)
	const host = "outputs: {host: {type: string}}"
	p.Write("units.yaml", followedUnit("a", "a", host, "publish: {secret: {namespace: Shop, name: ../b}}")+
		followedUnit("b", "b", host, "publish: {secret: {name: b}}")+
		followedUnit("c", "c", "outputs: {key: {type: string, sensitive: true}}", "publish: {secret: {namespace: shop, name: 'c-{{ environment.name }}'}}"))
	refused := p.JSON(1, "validate")
	for _, text := range []string{`"Shop" can't name a Kubernetes namespace`, `"../b" can't name a Secret`, "namespace", "needs a recorded output"} {
		refused.WantFinding("NYL-MANIFEST-INVALID", text)
	}
	if len(refused.Findings) != 4 {
		t.Errorf("want four faults: %s", refused.Result)
	}
}

func TestFollowPromotesACommitOnceItIsProven(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	environments := teamEnvironment("staging", "") + teamEnvironment("production", "promotion: {from: staging}")
	web := func(policy string) string {
		return followedUnit("web", "'web-{{ environment.name }}'", "verify: [cue, count, check, drift-if, drift]", "sync: {period: 1ms, policy: "+policy+"}")
	}
	tm := newTeam(t, environments, web("observe"))
	f := startFollower(t, tm.runner(), "-e", "production")
	f.awaitMetric(`exit_code{follow="origin/main"} 2`)
	tm.JSON(0, "reconcile", "-e", "staging")
	f.awaitMetric(`exit_code{follow="origin/main"} 0`)

	// A commit that staging has not run can't allow repairs in production.
	tm.Raise("drift")
	tm.Write("units.yaml", environments+web("apply")+followedUnit("new", "new"))
	tm.push("Allow repairs")
	f.awaitMetric(`exit_code{follow="origin/main"} 2`)
	checks := tm.Runs("check")
	f.WaitFor("two more checks", func() bool { return tm.Runs("check") >= checks+2 })
	if result := f.stop(); tm.Runs("web-production") != 1 || tm.Runs("new") > 0 {
		t.Errorf("after %v: %s", tm.Journal(), result)
	}
}
