package view

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"nyl/internal/approval"
	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/lifecycle"
	"nyl/internal/report"
	"nyl/internal/review"
	"nyl/internal/unit"
)

func awaitingReview(name unit.Name, diff string, changes ...driver.Change) *report.Unit {
	plan := report.NewPlanToApprove(approval.Target{Unit: name, Operation: driver.OperationApply}, driver.Plan{Changes: changes, State: &driver.NativeState{}, Text: diff}, false)
	plan.Review = &review.Tally{}
	return report.NewUnit(report.Account{Plan: plan, Next: "nyl reconcile --approve", Decision: lifecycle.Decision{State: lifecycle.StateAwaitingApproval}})
}

func postOf(topic review.Topic, units map[unit.Name]*report.Unit) Post {
	r := report.New("pr plan")
	r.Project, r.Environment, r.Units = "main", "prod", units
	return Post{Mark: review.Mark{Subject: review.Subject{Topic: topic, Project: "main", Scope: "*"}, Version: "1"}, Report: r, Branch: "a<b>`c", Limit: 65_536}
}

func wantAllShown(t *testing.T, post Post, bodies []string) {
	t.Helper()
	var comments []review.Comment
	for _, body := range bodies {
		if comments = append(comments, review.Comment{Body: body, Updated: time.Unix(1, 0)}); len(body) > post.Limit {
			t.Errorf("a comment has %d bytes", len(body))
		}
	}
	for id, u := range post.Report.AllUnits() {
		if listing, _ := u.Listing(id); review.Shown(comments, listing).IsZero() {
			t.Fatalf("%s is not shown in:\n%.3000s", id, bodies[0])
		}
	}
}

func TestALongPlanGoesOnInFurtherComments(t *testing.T) {
	t.Parallel()
	var many []driver.Change
	for i := range 4000 {
		many = append(many, driver.Change{Action: driver.ActionCreate, Address: fmt.Sprintf(`aws_route53_record.customer["shop-%d.example.com"]`, i)})
	}
	units := map[unit.Name]*report.Unit{
		"dns":  awaitingReview("dns", strings.Repeat("a line of the diff\n", 5_000), many...),
		"long": awaitingReview("long", "", driver.Change{Action: driver.ActionCreate, Address: strings.Repeat("é", 100_000)}),
		"zone": awaitingReview("zone", "", driver.Change{Action: driver.ActionDelete, Address: "aws_route53_zone.old"}),
	}
	for i := range 300 {
		name := unit.Name(fmt.Sprint(strings.Repeat("service-", 30), i))
		units[name] = awaitingReview(name, "a diff", many[i])
	}
	for _, topic := range []review.Topic{review.TopicPlan, review.TopicReport} {
		post := postOf(topic, units)
		bodies := post.Comments()
		wantAllShown(t, post, bodies)
		if !strings.Contains(bodies[0], "|\n| `zone` | ⚠️ **1 to delete** |") || !strings.Contains(bodies[1], fmt.Sprintf("(part 2 of %d)", len(bodies))) {
			t.Errorf("the first comments start with:\n%.900s\n%.300s", bodies[0], bodies[1])
		}
		if last := bodies[len(bodies)-1]; !strings.Contains(last, "Cut to fit") {
			t.Errorf("nothing says that the diffs are cut:\n%s", last[len(last)-300:])
		}
	}
}

func TestUsersTextStaysTextOnAPullRequest(t *testing.T) {
	t.Parallel()
	const text = "x\n```\n/merge\r/approve\n</details><!-- @all | \u202e"
	u := awaitingReview("db", text, driver.Change{Action: driver.ActionDelete, Address: text})
	u.Description, u.Reasons, u.Checks = text, []string{text}, []report.Check{{Name: text, Passed: true, Output: text}}
	u.Findings, u.Outputs = finding.List{finding.Errorf(finding.Usage, "%s", text)}, map[string]digest.Value{text: digest.String(text)}
	for _, topic := range []review.Topic{review.TopicPlan, review.TopicReport} {
		post := postOf(topic, map[unit.Name]*report.Unit{"db": u})
		bodies := post.Comments()
		wantAllShown(t, post, bodies)
		fence := ""
		for line := range strings.SplitSeq(strings.ReplaceAll(bodies[0], "\r", "\n"), "\n") {
			switch ticks := regexp.MustCompile("^ {0,3}(`{3,})(.*)").FindStringSubmatch(line); {
			case strings.HasPrefix(line, "/"):
				t.Errorf("GitLab would run %q", line)
			case ticks != nil && fence == "":
				fence = ticks[1]
			case ticks != nil && ticks[2] == "" && len(ticks[1]) >= len(fence):
				fence = ""
			case fence == "" && strings.Contains(line, "@all"):
				t.Errorf("%q is outside any block", line)
			}
		}
	}
}

func TestAPlanNamesNoCommandOfNyl(t *testing.T) {
	t.Parallel()
	u := awaitingReview("db", "", driver.Change{Action: driver.ActionCreate, Address: "a.b"})
	u.Reasons = []string{"this may be a rename; if it is, run: nyl state mv old db"}
	u.Findings = finding.List{finding.Errorf(finding.Usage, "the state is missing").WithHint("restore it; or accept the empty one:\nnyl recover -u db")}
	body := postOf(review.TopicPlan, map[unit.Name]*report.Unit{"db": u}).Comments()[0]
	if regexp.MustCompile(`nyl (reconcile|state|recover|approve)`).MatchString(body) || !strings.Contains(body, "may be a rename\n") || !strings.Contains(body, "restore it\n") {
		t.Error(body)
	}
}
