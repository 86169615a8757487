//go:build integration

package integration

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"nyl/internal/forge"
	"nyl/test/forges"
	"nyl/test/harness"
)

// TestPullRequests runs on a real Gitea, and on the fakes of GitHub and GitLab. Every job has a fresh shallow clone.
func TestPullRequests(t *testing.T) {
	t.Parallel()
	every := []forge.Kind{forge.Gitea, forge.GitHub, forge.GitLab}
	// What depends little on the forge meets only one.
	one := func(kind forge.Kind) []forge.Kind { return []forge.Kind{kind} }
	scenarios := []struct {
		name  string
		run   func(*testing.T, forges.Server)
		kinds []forge.Kind
	}{
		{"unapproved", nothingElseIsApplied, every},
		{"approved", anApprovedPlanIsApplied, every},
		{"stale", theSecondPullRequestGoesStale, every},
		{"deferred", aDeferredUnitIsApprovedByComment, every},
		{"large", aLargePlanTakesSeveralComments, every},
		{"spent", anApprovalIsUsedUp, one(forge.GitLab)},
		{"rules", aCommitCannotLiftItsRule, one(forge.GitHub)},
		{"unpromoted", aRuleHoldsBeforeTheFirstPromotion, one(forge.GitLab)},
		{"stops", aPullRequestThatCannotBeAppliedIsRed, one(forge.GitLab)},
		{"faults", aFaultOfTheForgeApprovesNothing, one(forge.GitHub)},
		{"watch", aWatchDoesNotRepeatItself, one(forge.GitLab)},
		{"preview", aPreviewFollowsItsPullRequest, one(forge.GitLab)},
	}
	for _, kind := range every {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			server := forges.Start(t, kind)
			for _, scenario := range scenarios {
				if slices.Contains(scenario.kinds, kind) {
					t.Run(scenario.name, func(t *testing.T) {
						t.Parallel()
						scenario.run(t, server)
					})
				}
			}
		})
	}
}

func versionModule(version int) string {
	return fmt.Sprintf("resource \"terraform_data\" \"a\" { input = \"v%d\" }\noutput \"version\" { value = \"v%[1]d\" }", version)
}

func anApprovedPlanIsApplied(t *testing.T, server forges.Server) {
	m := newTeam(t, server, reviewed())
	release := func(version int) func() {
		return func() {
			m.writeModule("app", versionModule(version), "outputs: {version: {type: string}}",
				`checks: [{name: env, report: always, command: [sh, -c, 'echo "the token is ${NYL_FORGE_TOKEN:-withheld}"']}]`)
		}
	}

	n, head := m.propose("merged", release(1))
	planned := m.plan(n, 0).WantStates("prod/app=awaiting-approval").Units["prod/app"].ChangeDigest
	post := m.wantPost(n, "plan", 1, planned, "+ create  terraform_data.a", string(head[:12]), "1 approval from anyone with write access", "the token is withheld")
	if strings.Contains(post.Body, "nyl reconcile") {
		t.Errorf("the comment names a command that the branch may not run:\n%s", post.Body)
	}
	m.wantStatus(head, forge.Pending, "a review is missing")
	m.approve(forges.Alice, n)
	if got := m.check(n, 0).Units["prod/app"].Review; !got.Approved || !slices.Equal(got.Approvers, []string{"alice"}) {
		t.Errorf("the check found %+v", got)
	}
	m.wantStatus(head, forge.Success, "")
	m.Merge(n, forges.MergeCommit)
	applied := m.apply(0).WantExecuted("app")
	m.wantApproval(applied, "app", "alice", n)
	if got := applied.Units["app"].ChangeDigest; got != planned {
		t.Errorf("%s was applied, and %s approved", got, planned)
	}
	m.wantPost(n, "report", 1, "✅&nbsp;applied", "`alice`", `app.version = "v1"`)

	// A review outlasts a rebase that leaves the plan alone.
	n, _ = m.propose("squashed", release(2))
	m.plan(n, 0)
	m.approve(forges.Bob, n)
	m.fromMain().Write("README.md", "Unrelated.\n")
	m.push("main")
	release(2)()
	head = m.push("squashed")
	m.plan(n, 0)
	if m.wantPost(n, "plan", 1).Edited() {
		t.Error("the comment was touched, although its digests are the same")
	}
	m.wantStatus(head, forge.Success, "")
	m.Merge(n, forges.Squash)
	m.wantApproval(m.apply(0).WantExecuted("app"), "app", "bob", n)

	// The base moves on before the plan and after the merge, and the merge's own pipeline is skipped.
	n, _ = m.propose("rebased", func() { release(9)(); m.desk.Commit("A first try"); release(3)() })
	m.fromMain().Write("app/notes.tf", "# Only the merge has this input.\n")
	m.push("main")
	m.plan(n, 0)
	m.approve(forges.Alice, n)
	m.approve(forges.Bob, n)
	m.Merge(n, forges.Rebase)
	m.fromMain().Write("README.md", "Later.\n")
	m.push("main")
	m.wantApproval(m.apply(0).WantExecuted("app"), "app", "alice, bob", n)
	m.apply(0).WantExecuted()
	m.wantPost(n, "report", 1, `app.version = "v3"`)
}

func nothingElseIsApplied(t *testing.T, server forges.Server) {
	m := newTeam(t, server, reviewed())
	// Each pull request adds a unit of its own name.
	cases := []struct {
		name   string
		review func(forge.Number)
		reason string
	}{
		{"pushed", func(n forge.Number) {
			m.approve(forges.Alice, n)
			m.writeCommand("pushed", "otherwise")
			m.push("pushed")
			m.plan(n, 0)
		}, "alice does not count: it is not later than the comment's last update"},
		{"dismissed", func(n forge.Number) { m.approve(forges.Alice, n); m.Dismiss(n, forges.Alice) }, "and has 0"},
		{"own", func(n forge.Number) {
			m.Review(forges.Author, n, forge.Approved)
			m.Comment(forges.Author, n, "nyl approve "+regexp.MustCompile(`sha256:\w+`).FindString(m.wantPost(n, "plan", 1).Body))
		}, "arthur does not count: that is the author"},
		{"reader", func(n forge.Number) { m.approve(forges.Reader, n) }, "rita does not count: that account has no write access"},
		{"edited", func(n forge.Number) {
			m.approve(forges.Alice, n)
			post := m.wantPost(n, "plan", 1)
			m.EditComment(n, post.ID, post.Body+"\n\nA remark.")
		}, "alice does not count: it is not later"},
		{"disguised", func(n forge.Number) {
			post := m.wantPost(n, "plan", 1, "! run ")
			m.EditComment(n, post.ID, strings.Replace(post.Body, "! run ", "~ read ", 1))
			m.approve(forges.Alice, n)
		}, "no merged pull request shows this plan"},
		{"good", func(n forge.Number) { m.approve(forges.Alice, n) }, ""},
	}
	var numbers []forge.Number
	for _, c := range cases {
		n, _ := m.propose(c.name, func() { m.writeCommand(c.name, c.name) })
		m.plan(n, 0)
		c.review(n)
		numbers = append(numbers, n)
	}
	for _, n := range numbers {
		m.Merge(n, forges.Squash)
	}
	m.fromMain()
	m.writeCommand("direct", "direct")
	m.push("main")

	r := m.apply(2).WantExecuted("good")
	for _, c := range cases[:len(cases)-1] {
		m.wantReason(r, c.name, c.reason)
	}
	m.wantReason(r, "direct", "no merged pull request shows this plan")
	m.wantPost(numbers[len(numbers)-1], "report", 1, "with no pull request", "nyl approve "+r.Units["direct"].ChangeDigest)

	job := m.job(m.BranchJob("main"))
	m.run(job, 2, "reconcile", "-u", "direct", "--approve", "direct").WantFinding("NYL-APPROVAL-DIGEST-REQUIRED")
	byHand := m.run(job, 0, "reconcile", "-u", "direct", "--approve", "direct="+r.Units["direct"].ChangeDigest, "--approved-by", "olivia")
	m.wantApproval(byHand, "direct", "olivia", 0)
	if got := m.desk.Journal(); !slices.Equal(got, []string{"good", "direct"}) {
		t.Errorf("these ran: %v", got)
	}
}

func theSecondPullRequestGoesStale(t *testing.T, server forges.Server) {
	m := newTeam(t, server, reviewed())
	add := func(name string) func() {
		return func() {
			m.writeModule("app", "")
			m.desk.Write("app/"+name+".tf", fmt.Sprintf("resource \"terraform_data\" %q {}\n", name))
		}
	}
	first, _ := m.propose("first", add("first"))
	second, head := m.propose("second", add("second"))
	other, otherHead := m.propose("other", func() { m.writeCommand("other", "other") })
	for _, n := range []forge.Number{first, second, other} {
		m.plan(n, 0)
		m.approve(forges.Alice, n)
	}
	m.check(second, 0)
	m.Merge(first, forges.MergeCommit)
	// What is merged and not yet applied has its approval on its own pull request.
	if got := m.check(other, 0).Units["prod/app"].Review; got.PullRequest != int(first) {
		t.Errorf("the check found %+v", got)
	}
	m.apply(0).WantExecuted("app")
	m.wantStatus(head, forge.Pending, "prod/app has been applied")
	m.wantStatus(otherHead, forge.Success, "")

	stale := m.check(second, 2)
	m.wantReason(stale, "prod/app", "no comment shows this plan")
	m.run(m.job(m.PullRequestJob(second)), 0, strings.Fields(stale.Next)[1:]...)
	m.wantPost(second, "plan", 1, stale.Units["prod/app"].ChangeDigest)
	m.wantStatus(head, forge.Pending, "")
	m.approve(forges.Bob, second)
	m.Merge(second, forges.MergeCommit)
	m.wantApproval(m.apply(0), "app", "bob", second)
}

func aDeferredUnitIsApprovedByComment(t *testing.T, server forges.Server) {
	m := newTeam(t, server, reviewed())
	n, _ := m.propose("both", func() {
		m.writeModule("network", "resource \"terraform_data\" \"a\" {}\noutput \"id\" { value = terraform_data.a.id }", "outputs: {id: {type: string}}")
		m.desk.Write("app.yaml", harness.Manifest("Command", "app", "command: [cue, count, app]", "files: []", "idempotent: true", "values: {id: {fromUnit: {unit: network, output: id}}}"))
	})
	m.plan(n, 0).WantStates("prod/app=deferred")
	m.wantPost(n, "plan", 1, "only after the merge")
	m.approve(forges.Alice, n)
	m.Merge(n, forges.Squash)
	approval := "nyl approve " + m.apply(2).WantExecuted("network").Units["app"].ChangeDigest
	m.wantPost(n, "report", 1, "✅&nbsp;applied", "🟡&nbsp;awaiting-approval", approval, "network.id = ")

	m.Comment(forges.Reader, n, approval)
	m.EditComment(n, m.Comment(forges.Alice, n, "Let me look."), approval)
	m.wantReason(m.apply(2), "app", "rita does not count")
	m.Comment(forges.Bob, n, approval)
	m.wantApproval(m.apply(0).WantExecuted("app"), "app", "bob", n)
}

// largeModule has 50 resources, whose addresses alone fill more than a comment.
func largeModule() string {
	return `resource "terraform_data" "a" { for_each = toset([for i in range(50) : format("%01500d", i)]) }`
}

func aLargePlanTakesSeveralComments(t *testing.T, server forges.Server) {
	m := newTeam(t, server, reviewed())
	n, _ := m.propose("large", func() { m.writeModule("dns", largeModule()) })
	m.plan(n, 0)
	last := m.wantPost(n, "plan", 2, "(part 2 of 2)", "Cut to fit")
	if listed := strings.Count(m.posts(n, "plan")[0].Body+last.Body, "\n+ create "); listed != 50 {
		t.Errorf("%d of the 50 actions are listed", listed)
	}
	m.EditComment(n, last.ID, strings.Replace(last.Body, regexp.MustCompile(`\n\+ create .*`).FindString(last.Body), "", 1))
	m.approve(forges.Alice, n)
	m.wantReason(m.check(n, 2), "prod/dns", "no comment shows this plan")
	m.plan(n, 0)
	m.wantPost(n, "plan", 2)
	m.approve(forges.Bob, n)
	m.Merge(n, forges.Squash)
	m.wantApproval(m.apply(0).WantExecuted("dns"), "dns", "bob", n)
}
