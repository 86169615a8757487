package e2e

import (
	"strings"
	"testing"

	"nyl/internal/testenv"
	"nyl/test/harness"
)

const promotionPending = "NYL-PROMOTION-PENDING"

// promotedShop builds an image in its first environment, which gets another id with
// each build. Every environment deploys that image, and the first runs a smoke test.
type promotedShop struct {
	team
	t *testing.T
}

// newPromotedShop takes the environments after the first, each as NAME:RULE.
func newPromotedShop(t *testing.T, first string, later ...string) promotedShop {
	t.Helper()
	shop := newLocalShop(t, first, later...)
	shop.shareIn("origin")
	shop.Run("state", "init").Want(0)
	return shop
}

// newLocalShop has nothing committed yet.
func newLocalShop(t *testing.T, first string, later ...string) promotedShop {
	t.Helper()
	environments := []string{teamEnvironment(first, "")}
	for _, environment := range later {
		name, rule, _ := strings.Cut(environment, ":")
		environments = append(environments, teamEnvironment(name, "unitSelector: {matchLabels: {everywhere: 'yes'}}, promotion: {"+rule+"}"))
	}
	app := shellUnit("app", "cue count {{ environment.name }} fail-if {{ environment.name }}-down forward", "files: [app/**]", "idempotent: true",
		"values: {image: {fromUnit: {environment: "+first+", unit: image, output: id}}}", "outputs: {image: {type: string}}")
	shop := promotedShop{newTeamWithoutState(t,
		shellUnit("image", `cue outputs "{\"id\": \"$(cat image/version)-$$\"}"`, "files: [image/**]", "idempotent: true", "outputs: {id: {type: string}}"),
		strings.Replace(app, `{name: "app"}`, "{name: app, labels: {everywhere: 'yes'}}", 1),
		teamUnit("smoke", "fail-if broken", "dependsOn: [{unit: app, track: true}]", "idempotent: true", "verify: [cue, drift-if, drifted]"),
	), t}
	shop.Write("environments.yaml", strings.Join(environments, ""))
	shop.Write("image/version", "v1")
	shop.Write("app/settings", "")
	return shop
}

func (s promotedShop) head() string { return s.Git("rev-parse", "HEAD") }

func (s promotedShop) release(version string) (commit string) {
	s.Write("image/version", version)
	return s.push("Release " + version)
}

// in runs a command for an environment in a fresh shallow clone.
func (s promotedShop) in(environment string, status int, args ...string) harness.Report {
	s.t.Helper()
	return s.runner().JSON(status, append(args, "-e", environment)...)
}

func (s promotedShop) imageIn(environment string) string {
	s.t.Helper()
	return strings.TrimSpace(s.Run("get", "output", "app/image", "--allow-stale", "-e", environment).Want(0).Stdout)
}

func (s promotedShop) wantInProduction(image string) {
	s.t.Helper()
	if got := s.imageIn("production"); got != image {
		s.t.Fatalf("production runs the image %s, want %s", got, image)
	}
}

func (s promotedShop) wantPromoted(report harness.Report, commit string) harness.Report {
	s.t.Helper()
	if report.Commit != commit {
		s.t.Fatalf("want commit %s from %s", commit, report.Result)
	}
	return report
}

func (s promotedShop) history(environment string) string {
	s.t.Helper()
	return s.Run("history", "-e", environment).Want(0).Stdout
}

func TestAFailedSmokeTestKeepsItsCommitOutOfProduction(t *testing.T) {
	t.Parallel()
	shop := newPromotedShop(t, "staging", "production:from: staging")
	good := shop.head()
	shop.in("production", 2, "promote").WantFinding(promotionPending, "staging has proven no commit")
	shop.in("staging", 0, "reconcile").WantExecuted("image", "app", "smoke")
	tested := shop.imageIn("staging")

	bad := shop.release("v2")
	shop.Raise("broken")
	shop.in("staging", 3, "reconcile").WantStates("app=current", "smoke=failed")
	refs := shop.serverRefs()
	blocked := shop.in("production", 2, "reconcile").WantStates("app=blocked").WantExecuted()
	blocked.WantFinding(promotionPending, "no reconcile of commit "+bad[:12]+" has left every unit of staging current")
	if next := blocked.Units["app"].Next; next != "nyl reconcile -e staging" || shop.serverRefs() != refs {
		t.Errorf("the blocked run has written to the state, or names %q", next)
	}

	shop.wantPromoted(shop.in("production", 0, "promote"), good).WantExecuted("app")
	shop.wantInProduction(tested)
	teamWantText(t, shop.history("production"), "promoted commit "+good[:12]+" from staging", "Proof: commit "+good[:12]+" passed staging at")
}

func TestAnImageThatIsRebuiltAfterTheProofIsNotPromoted(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	shop := newPromotedShop(t, "staging", "production:from: staging")
	shop.in("staging", 0, "reconcile")
	tested := shop.imageIn("staging")
	shop.in("staging", 0, "reconcile", "--refresh", "-u", "image", "--with-dependents").WantExecuted("image", "app", "smoke")
	if shop.imageIn("staging") == tested {
		t.Fatal("the image was not built again")
	}
	shop.in("production", 0, "promote").WantExecuted("app")
	shop.wantInProduction(tested)
	shop.in("production", 0, "status", "--detailed-exitcode")
}

func TestStagingAndProductionInOneCommand(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	shop := newPromotedShop(t, "staging", "production:from: staging")
	shop.Raise("broken")
	both := shop.runner().JSON(3, "reconcile", "--all-environments")
	if err := both.Environments["production"].CheckStates("app=blocked"); err != nil || shop.Runs("production") > 0 {
		t.Fatalf("%v: %s", err, both.Result)
	}
	shop.Lower("broken")
	shop.runner().JSON(0, "reconcile", "--all-environments")
	shop.wantJournal(t, "staging smoke smoke production")
	tested := shop.imageIn("staging")
	shop.wantInProduction(tested)

	// Production is handed nothing that the same command builds after the proof.
	shop.runner().JSON(0, "reconcile", "--all-environments", "--refresh")
	shop.wantInProduction(tested)

	// One review covers a change on its way through both.
	shop.Write("app/settings", "new")
	shop.push("Change the settings")
	runner := shop.runner()
	runner.Write(".git/review.json", runner.Run("plan", "--environments", "*", "-o", "json").Want(0).Stdout)
	runner.JSON(2, "reconcile", "--all-environments", "--approve-plan", ".git/review.json")
	shop.wantInProduction(tested) // its plan was of this image, and staging has since proven the rebuilt one
	runner.JSON(0, "reconcile", "--all-environments")
	shop.wantInProduction(shop.imageIn("staging"))
}

func TestACommitCannotLiftItsOwnRule(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	shop := newPromotedShop(t, "staging", "production:from: staging, soak: 24h")
	shop.in("staging", 0, "reconcile")
	shop.in("production", 2, "promote").WantFinding(promotionPending, "soaks until", "24h")
	shop.in("production", 0, "plan").WantStates("app=due").WantFinding(promotionPending, "soaks until")
	shop.in("production", 1, "reconcile", "--skip-promotion").WantFinding("NYL-USAGE", "--reason")
	shop.in("production", 0, "reconcile", "--skip-promotion", "--reason", "the first launch").WantExecuted("app")
	teamWantText(t, shop.history("production"), "skipped promotion for commit "+shop.head()[:12], "Reason: the first launch", "Missing: commit")

	for _, lifted := range []string{", promotion: {from: staging}", ""} {
		shop.Write("environments.yaml", teamEnvironment("staging", "")+teamEnvironment("production", "unitSelector: {matchLabels: {everywhere: 'yes'}}"+lifted))
		shop.Write("app/settings", "edited"+lifted)
		shop.push("Lift the rule")
		shop.in("staging", 0, "reconcile")
		shop.in("production", 0, "adopt")
		shop.in("production", 2, "reconcile").WantStates("app=blocked").WantFinding(promotionPending, "soaks until")
	}
	teamWantText(t, shop.Run("status", "--all-environments").Want(0).Stdout, "LAG", "on hotfix", "2 commits behind staging since", "soaking until")
	teamWantText(t, shop.Run("status", "--all-environments", "-o", "prometheus").Want(0).Stdout,
		`nyl_environment_commits_behind{project="main",environment="production",from="staging"} 2`)

	// Once the rule is gone, both states are again such as an older nyl reads.
	shop.in("production", 0, "reconcile", "--skip-promotion", "--reason", "no more promotion")
	shop.in("staging", 0, "reconcile")
	for _, environment := range []string{"staging", "production"} {
		teamWantText(t, shop.server.Bare.Git("show", "nyl-state/main/"+environment+"/state:state.json"), `"formatVersion": 1`)
	}
}

func TestAHotfixOfOneUnitLeavesTheRuleInForce(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	tm := newTeam(t, teamEnvironment("staging", ""), teamEnvironment("production", "promotion: {from: staging}"),
		teamUnit("dns", "", "files: [round]"), teamUnit("db", "", "files: [round]"))
	tm.JSON(0, "reconcile", "--all-environments")
	tm.Write("round", "2")
	tm.Replace("units.yaml", "promotion: {from: staging}", "")
	tm.push("Change both, and lift the rule")
	tm.JSON(0, "reconcile", "-e", "production", "-u", "dns", "--skip-promotion", "--reason", "it is down").WantExecuted("dns")
	tm.JSON(2, "reconcile", "-e", "production").WantStates("db=blocked").WantFinding(promotionPending)
	tm.JSON(0, "reconcile", "--all-environments").WantExecuted("staging/dns", "staging/db", "production/db")
}

func TestNothingAdvisesAReconcileThatTheGateWouldStop(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	tm := newTeam(t, teamEnvironment("staging", ""), teamEnvironment("production", "promotion: {from: staging}"), teamUnit("app", ""))
	if plan := tm.JSON(0, "plan", "-e", "production"); plan.Next != "" || plan.Units["app"].Next != "" {
		t.Errorf("got %s", plan.Result)
	}
	for _, want := range []string{"nyl reconcile -e staging", "nyl reconcile -e production -u app"} {
		next := tm.JSON(0, "status", "-e", "production").Units["app"].Next
		if next != want {
			t.Fatalf("got %q, want %q", next, want)
		}
		tm.JSON(0, strings.Fields(next)[1:]...).WantExecuted("app")
	}
}

func TestAHotfixAndTheWayBack(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	shop := newPromotedShop(t, "staging", "production:from: staging")
	first := shop.head()
	shop.in("staging", 0, "reconcile")
	shop.in("production", 0, "promote")
	firstImage := shop.imageIn("production")
	second := shop.release("v2")
	shop.in("staging", 0, "reconcile")

	// A review holds its commit, although a newer one is proven before it is used.
	review := shop.runner().Run("promote", "-e", "production", "--dry-run", "-o", "json").Want(0)
	shop.wantPromoted(review.Report(), second).WantStates("app=due").WantExecuted()
	secondImage := shop.imageIn("staging")
	shop.in("staging", 0, "reconcile", "--refresh", "-u", "image", "--with-dependents")
	shop.push("Change nothing")
	shop.in("staging", 0, "reconcile").WantExecuted()
	runner := shop.runner()
	runner.Write(".git/review.json", review.Stdout)
	shop.wantPromoted(runner.JSON(0, "promote", "-e", "production", "--approve-plan", ".git/review.json"), second)
	shop.wantInProduction(secondImage)

	// A hotfix brings no other image along. That of one unit opens the gate for no more.
	shop.Write("app/settings", "fixed")
	shop.push("Fix production")
	shop.in("production", 0, "reconcile", "-u", "app", "--skip-promotion", "--reason", "it is down").WantExecuted("app")
	shop.wantInProduction(secondImage)
	refresh := shop.in("production", 2, "reconcile", "--refresh").WantStates("app=blocked")
	refresh.WantFinding(promotionPending)
	shop.in("production", 1, "promote").WantFinding("NYL-SOURCE-ROLLBACK", "--allow-rollback")

	// What has run before needs no new proof, and a working tree that is at fault is no obstacle.
	shop.Write("environments.yaml", "kind: Environment\napiVersion: gitops.nyl/v1\nspec: [")
	shop.push("Break the manifests")
	shop.in("production", 1, "promote", "--source", first[:12]).WantFinding("NYL-SOURCE-ROLLBACK")
	shop.wantPromoted(shop.in("production", 0, "promote", "--source", first[:12], "--allow-rollback"), first).WantExecuted("app")
	shop.Git("revert", "--no-edit", "HEAD")
	shop.wantInProduction(firstImage)
	teamWantText(t, shop.history("production"), "returned to commit "+first[:12])
}

func TestDriftInStagingWithdrawsAProof(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	shop := newPromotedShop(t, "staging", "production:from: staging")
	shop.in("staging", 0, "reconcile")
	shop.Raise("drifted")
	shop.in("staging", 2, "verify")
	stop := shop.in("production", 2, "promote")
	stop.WantFinding(promotionPending, "smoke drifted there")
	shop.Lower("drifted")
	shop.runner().Run(strings.Fields(stop.Next)[1:]...).Want(0)

	// A partial clone of every branch has the states, but not their files.
	shop.server.Bare.Git("config", "uploadpack.allowFilter", "true")
	shop.runner("--filter=blob:none", "--no-single-branch").JSON(0, "promote", "-e", "production").WantExecuted("app")
}

func TestPromoteTakesOnlyWhatIsMerged(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	shop := newPromotedShop(t, "staging", "production:from: staging")
	shop.Replace("environments.yaml", "promotion:", "protectedRefs: [main], promotion:")
	merged := shop.push("Protect production")
	shop.in("staging", 0, "reconcile")

	shop.Git("checkout", "--quiet", "-b", "trial")
	shop.Write("image/version", "uncommitted")
	shop.JSON(0, "reconcile", "-e", "staging", "--worktree")
	shop.release("unmerged")
	shop.JSON(0, "reconcile", "-e", "staging")
	if passes := strings.Count(shop.history("staging"), " passed "); passes != 2 {
		t.Errorf("staging has %d passes, and the run with uncommitted changes must not be one", passes)
	}
	shop.wantPromoted(shop.in("production", 0, "promote"), merged)
}

func TestAChainOfThree(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	shop := newPromotedShop(t, "dev", "staging:from: dev", "production:from: staging")
	shop.in("dev", 0, "reconcile")
	first, tested := shop.head(), shop.imageIn("dev")
	shop.in("production", 2, "promote").WantFinding(promotionPending, "staging has proven no commit")
	shop.in("staging", 0, "promote")

	shop.release("v2")
	shop.in("dev", 0, "reconcile")
	shop.in("production", 2, "reconcile").WantStates("app=blocked")
	shop.wantPromoted(shop.in("production", 0, "promote"), first)
	shop.wantInProduction(tested)

	shop.release("v3")
	shop.runner().JSON(0, "reconcile", "--all-environments")
	shop.wantInProduction(shop.imageIn("dev"))
	shop.wantJournal(t, "dev smoke staging dev smoke production dev smoke staging production")
}

func TestAProofOutlastsTheSharingOfItsState(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	shop := newLocalShop(t, "staging", "production:from: staging")
	first := shop.push("Start")
	shop.JSON(0, "reconcile", "--all-environments")
	tested := shop.imageIn("staging")
	shop.release("v2")
	shop.JSON(0, "reconcile", "--all-environments")
	shop.JSON(1, "promote", "-e", "production", "--source", first).WantFinding("NYL-SOURCE-ROLLBACK")

	// With an author, state init gives the history other commits.
	shop.Write("nyl.toml", "[state]\nrepository = 'origin'\nauthor = 'Deployer <deployer@example.com>'\n")
	shop.push("Share the state")
	shop.Run("state", "init").Want(0)
	shop.in("production", 0, "promote", "--source", first, "--allow-rollback").WantExecuted("app")
	shop.wantInProduction(tested)
}

func TestARotatedSecretReachesProductionWithoutAProof(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	p, tool := harness.NewProject(t), harness.OpenTofu
	p.WriteModule("db", `resource "terraform_data" "a" {}
output "password" {
  value     = sha1(terraform_data.a.id)
  sensitive = true
}`)
	p.WriteModule("app", `variable "password" { sensitive = true }
resource "terraform_data" "a" { input = var.password }`)
	p.Write("units.yaml", tool.Unit("db", "enabled: '{{ values.first }}'", "outputs: {password: {type: string, sensitive: true}}")+
		tool.Unit("app", "variables: {password: {fromUnit: {environment: staging, unit: db, output: password}}}")+
		teamEnvironment("staging", "values: {first: true}")+teamEnvironment("production", "values: {first: false}, promotion: {from: staging}"))
	p.Commit("Add the units")
	p.JSON(0, "reconcile", "-e", "staging")
	p.JSON(0, "promote", "-e", "production").WantExecuted("app")
	p.JSON(0, "promote", "-e", "production").WantExecuted()
	p.JSON(0, "reconcile", "-e", "staging", "-u", "db", "--replace", "db:terraform_data.a")
	if app := p.JSON(0, "promote", "-e", "production").WantExecuted("app").Units["app"]; app.Changes.Update != 1 {
		t.Errorf("the new password made these changes: %+v", app.Changes)
	}
}
