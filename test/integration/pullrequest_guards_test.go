//go:build integration

package integration

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"nyl/internal/forge"
	"nyl/internal/git"
	"nyl/test/forges"
	"nyl/test/harness"
)

func anApprovalIsUsedUp(t *testing.T, server forges.Server) {
	m := newTeam(t, server, reviewed())
	n, _ := m.propose("app", func() { m.writeCommand("app", "app") })
	m.plan(n, 0)
	m.approve(forges.Bob, n)
	m.Review(forges.Alice, n, forge.ChangesRequested)
	m.wantReason(m.check(n, 2), "prod/app", "changes were requested by alice")
	m.approve(forges.Alice, n)
	m.Merge(n, forges.Squash)
	m.apply(0).WantExecuted("app")

	// The same digest again.
	again := m.apply(2, "--refresh", "-u", "app")
	m.wantReason(again, "app", "bob does not count: the unit has been applied since")
	// And once more, for a unit that has been torn down since.
	m.fromMain().Git("rm", "--quiet", "app.yaml")
	m.push("main")
	leaving := m.apply(2, "--allow-teardown").WantExecuted()
	m.Comment(forges.Alice, n, "nyl approve "+leaving.Units["app"].ChangeDigest)
	comments := m.Comments(n)
	harness.WaitFor(t, "this clock to pass the forge's", func() bool { return time.Now().After(comments[len(comments)-1].Created) })
	m.apply(0, "--allow-teardown").WantStates("app=removed")
	m.desk.Git("revert", "--no-commit", "HEAD")
	m.push("main")
	m.wantReason(m.apply(2), "app", "bob does not count: the unit has been applied since")
	if m.desk.Runs("app") != 1 {
		t.Errorf("these ran: %v", m.desk.Journal())
	}
}

func aCommitCannotLiftItsRule(t *testing.T, server forges.Server) {
	environments := func(review string) string {
		return environmentManifest("staging", "") + environmentManifest("prod", "promotion: {from: staging}"+review)
	}
	m := newTeam(t, server, environments(", review: {from: ['team:sre'], autoApprove: create-only}"))
	m.AddTeam("sre", forges.Bob)
	m.writeCommand("app", "first")
	m.push("main")
	m.apply(0, "--all-environments").WantExecuted("staging/app", "prod/app")

	n, _ := m.propose("lift", func() {
		m.writeCommand("app", "app")
		m.desk.Write("environments.yaml", environments(""))
	})
	m.plan(n, 0).WantStates("staging/app=due", "prod/app=awaiting-approval")
	m.wantPost(n, "plan", 1, "| not needed |", "| needed |", "`team:sre`", "Once `staging` has proven", "**loosens or removes the review** of `prod`")
	m.approve(forges.Alice, n)
	m.Merge(n, forges.MergeCommit)
	m.apply(0, "-e", "staging").WantExecuted("app")

	promote := func(status int) harness.Report {
		return m.run(m.job(m.BranchJob("main")), status, "promote", "-e", "prod", "--approve-reviews")
	}
	m.wantReason(promote(2), "app", "alice does not count: review.from does not name")
	waiting := promote(2)
	m.wantReason(waiting, "app", "the recorded rule holds")
	m.wantPost(n, "report", 2, "nyl promote")
	m.Comment(forges.Bob, n, "nyl approve "+waiting.Units["app"].ChangeDigest)
	m.wantApproval(promote(0), "app", "bob", n)

	// That commit is applied, so its rule judges the next.
	m.fromMain()
	m.writeCommand("app", "later")
	m.push("main")
	m.apply(0, "--all-environments").WantExecuted("staging/app", "prod/app")
}

func aRuleHoldsBeforeTheFirstPromotion(t *testing.T, server forges.Server) {
	environments := func(review string) string {
		promoted := "promotion: {from: staging}" + review
		return environmentManifest("staging", "") + environmentManifest("eu", promoted) + environmentManifest("us", promoted)
	}
	m := newTeam(t, server, environments(", review: {}"))
	job := m.job(m.BranchJob("main"))
	m.run(job, 2, "promote", "-e", "eu").WantFinding("NYL-PROMOTION-PENDING")
	job.Run("reconcile", "-e", "us")

	n, _ := m.propose("lift", func() { m.writeCommand("app", "app") })
	m.plan(n, 0)
	m.approve(forges.Alice, n)
	// The digests stay the same, but alice has not seen this.
	m.desk.Write("environments.yaml", environments(""))
	m.push("lift")
	m.plan(n, 0)
	m.Merge(n, forges.Squash)
	r := m.apply(2, "--all-environments").WantExecuted("staging/app")
	m.wantReason(r, "eu/app", "the recorded rule holds")
	m.wantReason(r, "us/app", "alice does not count: it is not later")
}

func aPullRequestThatCannotBeAppliedIsRed(t *testing.T, server forges.Server) {
	m := newTeam(t, server, reviewed())
	n, head := m.propose("denied", func() {
		m.writeModule("app", largeModule(), `checks: [{name: cost, command: [sh, -c, 'printf "too dear\n/close\n"; exit 1']}]`)
	})
	m.plan(n, 2).WantFinding("NYL-CHECK-FAILED")
	m.wantStatus(head, forge.Failure, "a policy or a check blocks")
	m.wantPost(n, "plan", 2, "too dear\n")
	if first := m.posts(n, "plan")[0].Body; !strings.Contains(first, "❌&nbsp;blocked") {
		t.Errorf("the comment is:\n%.2000s", first)
	}

	m.desk.Write("app.yaml", harness.OpenTofu.Unit("app", "approver: manual"))
	m.push("denied")
	m.plan(n, 1)
	m.wantPost(n, "plan", 2, "part of an earlier plan")
	if first := m.posts(n, "plan")[0].Body; !strings.Contains(first, "approver") {
		t.Errorf("the comment is:\n%.2000s", first)
	}
	m.writeModule("app", `output "a" { value = tonumber("x") }`)
	head = m.push("denied")
	m.plan(n, 3)
	m.wantStatus(head, forge.Failure, "the plan failed")

	// A forge makes no job for a pull request that conflicts, so these run on a laptop.
	m.fromMain().Write("app.yaml", "# Something else.\n")
	m.push("main")
	outside := func(status int, n forge.Number) harness.Report {
		return m.run(m.laptop(forges.Bot), status, "pr", "plan", "--number", fmt.Sprint(n))
	}
	outside(2, n).WantFinding("NYL-PR-CONFLICT", "app.yaml")
	m.wantStatus(head, forge.Failure, "conflicts")
	m.Close(n)
	outside(1, n).WantFinding("NYL-PR-OUTDATED", "closed")

	m.writeModule("fork", versionModule(1), "hooks: {beforePlan: [[cue, count, fork]]}")
	m.desk.Commit("From a fork")
	outside(2, m.OpenFromFork(forges.Reader, m.desk.Repo)).WantFinding("NYL-PR-FORK")
	if got := m.desk.Journal(); len(got) > 0 {
		t.Errorf("these ran: %v", got)
	}
}

func aFaultOfTheForgeApprovesNothing(t *testing.T, server forges.Server) {
	m := newTeam(t, server, reviewed())
	n, head := m.propose("app", func() { m.writeCommand("app", "app") })
	job := m.job(m.PullRequestJob(n))
	job.Setenv(forge.TokenVariable + "=" + m.ReadOnlyToken())
	m.run(job, 1, "pr", "plan").WantFinding("NYL-FORGE-DENIED")

	m.run(m.laptop(forges.Alice), 1, "pr", "plan", "--number", fmt.Sprint(n)).WantFinding("NYL-FORGE-SETTINGS", "the token posts as alice")
	m.approve(forges.Bob, n)
	m.wantReason(m.check(n, 2), "prod/app", "no comment shows this plan")

	m.LoseAnswer("POST ")
	m.Fail("GET ", http.StatusTooManyRequests, 1)
	m.plan(n, 0)
	m.wantPost(n, "plan", 1)
	m.approve(forges.Alice, n)
	m.check(n, 0)
	spoilReviews := func() {
		m.Fail("/reviews", http.StatusForbidden, -1)
		m.Fail("/approvals", http.StatusForbidden, -1)
	}
	spoilReviews()
	m.check(n, 1).WantFinding("NYL-FORGE-DENIED")
	m.wantStatus(head, forge.Failure, "could not judge")
	if m.Mend(); m.Settings().Kind != forge.Gitea {
		wantGreenInAQueue(m, n, head)
	}

	m.Merge(n, forges.MergeCommit)
	spoilReviews()
	m.apply(1).WantExecuted().WantFinding("NYL-FORGE-DENIED")
	m.GoAway()
	m.apply(1).WantExecuted().WantFinding("NYL-FORGE-UNREACHABLE")
	m.Mend()
	m.Fail("POST ", http.StatusForbidden, -1)
	if f := m.apply(0).WantExecuted("app").WantFinding("NYL-FORGE-DENIED"); f.Severity != "warning" {
		t.Errorf("a report that could not be posted is %+v", f)
	}
}

// wantGreenInAQueue queues another pull request behind one that is approved.
func wantGreenInAQueue(m *team, ahead forge.Number, aheadHead git.CommitID) {
	n, _ := m.propose("queued", func() { m.writeCommand("queued", "queued") })
	m.plan(n, 0)
	m.approve(forges.Bob, n)
	m.desk.Git("merge", "--quiet", "--no-edit", string(aheadHead))
	queued := m.push("queue")
	job, event := m.job(m.BranchJob("queue")), filepath.Join(m.t.TempDir(), "event.json")
	if err := os.WriteFile(event, fmt.Appendf(nil, `{"merge_group": {"head_sha": %q, "head_ref": "refs/heads/gh-readonly-queue/main/pr-%d-%[1]s"}}`, queued, n), 0o600); err != nil {
		m.t.Fatal(err)
	}
	job.Setenv("GITHUB_EVENT_PATH="+event, fmt.Sprint("CI_MERGE_REQUEST_IID=", n), "CI_MERGE_REQUEST_EVENT_TYPE=merge_train")
	if r := m.run(job, 0, "pr", "check"); r.Units["prod/app"].Review.PullRequest != int(ahead) || r.Units["prod/queued"].Review.PullRequest != int(n) {
		m.t.Errorf("the queue's check found: %s", r.Result)
	}
	m.wantStatus(queued, forge.Success, "")
}

func aWatchDoesNotRepeatItself(t *testing.T, server forges.Server) {
	m := newTeam(t, server, reviewed())
	n, _ := m.propose("app", func() {
		m.writeCommand("app", "app")
		// Its error is worded differently each time.
		m.writeModule("sick", `output "a" { value = tonumber(plantimestamp()) }`, "hooks: {beforePlan: [[cue, count, sick]]}")
	})
	m.Merge(n, forges.Squash)

	watch := m.job(m.BranchJob("main")).Start("reconcile", "--approve-reviews", "--watch", "--follow=origin/main", "--interval=1s")
	watch.WaitFor("two runs to have ended", func() bool { return m.desk.Runs("sick") > 2 })
	post := m.wantPost(n, "report", 1, "failed", "nyl approve ")
	m.Comment(forges.Bob, n, regexp.MustCompile(`nyl approve sha256:\w+`).FindString(post.Body))
	watch.WaitFor("the approved unit", func() bool { return m.desk.Runs("app") == 1 })
	watch.Signal(syscall.SIGTERM)
	watch.Wait().Want(0)
}

func aPreviewFollowsItsPullRequest(t *testing.T, server forges.Server) {
	m := newTeam(t, server, reviewed()+environmentManifest("pr", "preview: {ttl: 3d}"))
	release := func(version int) func() {
		return func() { m.writeModule("app", versionModule(version), "outputs: {version: {type: string}}") }
	}
	n, _ := m.propose("app", release(1))
	up := func(flags ...string) {
		job := m.job(m.BranchJob("app")) // a job that may push the preview's state
		m.run(job, 0, append([]string{"preview", "up"}, flags...)...).WantExecuted("app")
	}
	up("--number", fmt.Sprint(n))
	m.wantPost(n, "preview", 1, `app.version = "v1"`, "expires on")
	release(2)()
	m.push("app")
	up(fmt.Sprint(n))
	m.wantPost(n, "preview", 1, `app.version = "v2"`)

	wantDown := func() {
		t.Helper()
		if post := m.wantPost(n, "preview", 1, "has been taken down"); strings.Contains(post.Body, "app.version") {
			t.Errorf("the comment still has the outputs:\n%s", post.Body)
		}
	}
	m.run(m.job(m.BranchJob("main")), 0, "preview", "down", fmt.Sprint(n))
	wantDown()
	up("--number", fmt.Sprint(n))
	m.wantPost(n, "preview", 1, `app.version = "v2"`)

	collect := func() harness.Report { return m.run(m.job(m.BranchJob("main")), 0, "preview", "gc") }
	collect().WantExecuted()
	m.Close(n)
	m.Fail("GET ", http.StatusNotFound, -1)
	collect().WantExecuted().WantFinding("NYL-FORGE-NOT-FOUND", "can't tell")
	m.Mend()
	collect().WantStates(fmt.Sprintf("pr-%d/app=removed", n))
	wantDown()
}
