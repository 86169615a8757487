package view

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"nyl/internal/driver"
	"nyl/internal/git"
	"nyl/internal/lifecycle"
	"nyl/internal/report"
	"nyl/internal/review"
	"nyl/internal/unit"
	"nyl/internal/words"
)

// Post is a report as nyl keeps it on a pull request.
type Post struct {
	Mark   review.Mark
	Report *report.Report
	// Commit is the one that was planned or applied. A plan has merged it into Base, the tip of Branch.
	Commit, Base git.CommitID
	Branch       string
	// Unmerged says that Commit came after the pull request's merge, with no pull request of its own.
	Unmerged bool
	Terms    map[unit.EnvironmentName]Terms
	// Limit is the most bytes that the forge takes in a comment.
	Limit int
}

// Terms is what an environment asks of a change.
type Terms struct {
	Reviews   []unit.Review
	Promotion *unit.Promotion
	// Loosened says that the commit asks for less of a review than the recorded rule.
	Loosened bool
}

const (
	outputsBudget = 16_000
	// leastFolds is the room for which the diffs are worth a further comment.
	leastFolds = 16_000
)

// Comments returns a post's comments. Tables and lists of actions come first and whole; all else may be cut.
func (p Post) Comments() []string {
	title := "nyl " + strings.TrimPrefix(p.Report.Command, "pr ")
	if p.Report.Project != "" {
		title += " of project " + codeSpan(string(p.Report.Project))
	}
	out := newPages(title, p.Limit)
	out.paragraph(p.introduction())
	for _, name := range p.Loosened() {
		out.paragraph("Merging this ⚠️ **loosens or removes the review** of " + codeSpan(string(name)) + " for later changes. The plans here still need the rule on record.")
	}
	var untouched []string
	for _, part := range p.Report.Parts() {
		if names := p.shown(part); len(names) > 0 || stopped(part) {
			p.environment(out, part, names)
		} else if part.Environment != "" && p.Mark.Topic == review.TopicPlan {
			untouched = append(untouched, codeSpan(string(part.Environment)))
		}
	}
	if len(untouched) > 0 {
		out.paragraph("Nothing changes in " + strings.Join(untouched, ", ") + ".")
	}
	whole := p.forReaders()
	p.obstacles(out, whole)
	p.approvals(out, whole)
	p.outputs(out, whole)
	p.folds(out, whole)
	return out.bodies(p.Mark)
}

// Loosened returns the environments whose review a plan's commit would loosen.
func (p Post) Loosened() []unit.EnvironmentName {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(p.Terms)), func(name unit.EnvironmentName) bool {
		return p.Mark.Topic != review.TopicPlan || !p.Terms[name].Loosened
	})
}

func (p Post) introduction() string {
	switch p.Mark.Topic {
	case review.TopicPlan:
		return fmt.Sprintf("This is the plan of commit %.12s, merged into %s at %.12s. An approval covers the digests below, "+
			"and lapses when this comment changes. nyl leaves it alone while the plans stay the same.", p.Commit, plainSpan(p.Branch), p.Base)
	case review.TopicPreview:
		text := fmt.Sprintf("This preview is of commit %.12s.", p.Commit)
		if previews := p.Report.Previews; len(previews) > 0 && !previews[0].Expires.IsZero() {
			text += " It expires on " + moment(previews[0].Expires) + ", unless it is renewed."
		}
		return text
	case review.TopicReport:
	}
	if p.Unmerged {
		return fmt.Sprintf("This is the run of commit %.12s, which was pushed **with no pull request**. It is posted here because this one was the last to be merged.", p.Commit)
	}
	return fmt.Sprintf("This is the run of commit %.12s, after the merge.", p.Commit)
}

// shown returns the units that get a row, with the destructive ones first.
func (p Post) shown(part *report.Report) []unit.Name {
	if p.Mark.Topic == review.TopicPreview {
		return part.Names()
	}
	return slices.DeleteFunc(notable(part), func(name unit.Name) bool { return !part.Units[name].Eventful() })
}

func (p Post) environment(out *pages, part *report.Report, names []unit.Name) {
	if part.Environment != "" {
		out.paragraph("### " + codeSpan(string(part.Environment)))
	}
	if at := slices.IndexFunc(part.Findings, isError); at >= 0 {
		out.paragraph("Stopped by ❌ " + plainSpan(string(part.Findings[at].Code)) + ", as told below.")
	}
	header := []string{"Unit", "Changes", "Result", "Approval"}
	switch p.Mark.Topic {
	case review.TopicPlan:
		header = []string{"Unit", "Changes", "Review"}
	case review.TopicPreview:
		header = header[:3]
	case review.TopicReport:
	}
	var rows [][]string
	var listings []review.Listing
	for _, name := range names {
		u := part.Units[name]
		row := []string{codeSpan(string(name)), changesCell(u), resultCell(u), approvalCell(u)}
		if p.Mark.Topic == review.TopicPlan {
			row[2] = reviewCell(u)
		}
		rows = append(rows, row[:len(header)])
		if listing, listed := u.Listing(unit.ID{Environment: part.Environment, Unit: name}); listed && p.Mark.Topic != review.TopicPreview {
			listings = append(listings, listing)
		}
	}
	out.table(header, rows)
	out.listings(listings)
	if terms := p.terms(part); terms != "" && len(rows) > 0 {
		out.paragraph(terms)
	}
}

func changesCell(u *report.Unit) string {
	changes := changesOf(u)
	if u.Operation == driver.OperationDestroy && u.Resources != nil {
		changes = "teardown: " + changes
	}
	if destructive(u) {
		return "⚠️ **" + cmp.Or(changes, "teardown") + "**"
	}
	return changes
}

func reviewCell(u *report.Unit) string {
	switch {
	case u.Review != nil:
		return "needed"
	case u.State == lifecycle.StateDeferred:
		return "deferred: it can be planned only after the merge"
	case u.ChangeDigest != "" && u.State != lifecycle.StateBlocked:
		return "not needed"
	default:
		return resultCell(u)
	}
}

// resultCell keeps its sign and its word on one line.
func resultCell(u *report.Unit) string {
	sign := "🟡"
	if u.State.Settled() || u.State.Gone() {
		sign = "✅"
	} else if inkOf(u.State) == red || u.Findings.HasErrors() {
		sign = "❌"
	}
	return sign + "&nbsp;" + outcome(u)
}

func approvalCell(u *report.Unit) string {
	switch {
	case u.Review != nil && u.Review.Approved:
		names := make([]string, len(u.Review.Approvers))
		for i, login := range u.Review.Approvers {
			names[i] = plainSpan(login)
		}
		return fmt.Sprintf("%s, on pull request %d", strings.Join(names, ", "), u.Review.PullRequest)
	case u.Review != nil:
		return "missing"
	case u.Executed && u.State == lifecycle.StateCurrent && u.Approval != nil && u.Approval.By != "" && u.Approval.Digest == u.ChangeDigest:
		return "by hand"
	default:
		return ""
	}
}

// terms says who may approve in an environment, and in a plan also what follows the merge.
func (p Post) terms(part *report.Report) string {
	some := func(is func(*report.Unit) bool) bool {
		return slices.ContainsFunc(slices.Collect(maps.Values(part.Units)), is)
	}
	terms := p.Terms[part.Environment]
	var sentences, demands []string
	for _, rule := range review.OrDefault(terms.Reviews) {
		demands = append(demands, review.Demand(rule, plainSpan))
	}
	if some((*report.Unit).AwaitsReview) {
		sentences = append(sentences, "A review needs "+strings.Join(slices.Compact(demands), ", and also ")+". The author's own does not count.")
	}
	if p.Mark.Topic != review.TopicPlan {
		return strings.Join(sentences, " ")
	}
	when := "After the merge"
	if rule := terms.Promotion; rule != nil {
		when = "Once " + codeSpan(string(rule.From)) + " has proven the merged commit"
	}
	if len(terms.Reviews) > 0 || some((*report.Unit).AwaitsReview) {
		sentences = append(sentences, when+", nyl plans again. A plan that needs a review is applied only if its digest was approved. Otherwise it waits, and nyl posts it here.")
	} else {
		sentences = append(sentences, when+", nyl plans again and applies the result, with no review.")
	}
	if some(func(u *report.Unit) bool { return u.State == lifecycle.StatePendingTeardown }) {
		sentences = append(sentences, "A teardown also needs a pipeline that allows teardowns.")
	}
	return strings.Join(sentences, " ")
}

// forReaders returns the report as one. Before the merge it names no command, since the branch may not run any.
func (p Post) forReaders() *report.Report {
	whole := *merged(p.Report)
	whole.Units = maps.Clone(whole.Units)
	for name, u := range whole.Units {
		copied := *u
		if p.Mark.Topic == review.TopicPlan {
			copied = u.WithoutCommands()
		} else if u.AwaitsReview() {
			copied.Next = ""
		}
		whole.Units[name] = &copied
	}
	if p.Mark.Topic == review.TopicPlan {
		whole.Findings = report.WithoutCommands(whole.Findings)
	}
	return &whole
}

// obstacles says, outside any fold, what has gone wrong and why a unit waits.
func (p Post) obstacles(out *pages, whole *report.Report) {
	var text strings.Builder
	Style{}.findings(&text, whole.Findings, "")
	for _, name := range notable(whole) {
		u := whole.Units[name]
		if waits := p.Mark.Topic != review.TopicPlan && !u.State.Settled() && !u.State.Gone(); waits || u.Findings.HasErrors() {
			Style{}.unitDetails(&text, name, &report.Unit{State: u.State, Reasons: u.Reasons, Findings: u.Findings, Next: u.Next}, "")
		}
	}
	if text.Len() > 0 {
		out.paragraph("### What needs attention")
		out.block("text", text.String(), findingsBudget, "what needs attention")
	}
}

// approvals tells how to approve what waits after the merge.
func (p Post) approvals(out *pages, whole *report.Report) {
	var lines []string
	for _, name := range notable(whole) {
		if u := whole.Units[name]; u.AwaitsReview() {
			lines = append(lines, review.ApproveCommand+" "+string(u.ChangeDigest))
		}
	}
	if len(lines) > 0 && p.Mark.Topic == review.TopicReport {
		out.paragraph("To approve a plan, start a new comment with its line, and do not edit that comment. Then run the job again.")
		out.flow(func(int) string { return "```text\n" }, lines, "```\n\n")
	}
}

func (p Post) outputs(out *pages, whole *report.Report) {
	var text strings.Builder
	for _, name := range unitNames(whole) {
		if u := whole.Units[name]; u.State.Settled() && (u.Executed || p.Mark.Topic == review.TopicPreview) {
			for _, output := range slices.Sorted(maps.Keys(u.Outputs)) {
				fmt.Fprintf(&text, "%s.%s = %s\n", name, oneLine(output), u.Outputs[output])
			}
		}
	}
	if text.Len() > 0 {
		out.paragraph("### Outputs")
		out.block("text", text.String(), outputsBudget, "the outputs")
	}
}

// folds has each unit's reasons, checks and diff, as far as there is room.
func (p Post) folds(out *pages, whole *report.Report) {
	size := 0
	names := slices.DeleteFunc(notable(whole), func(name unit.Name) bool { return !whole.Units[name].Eventful() })
	for _, name := range names {
		u := whole.Units[name]
		if len(u.Resources) > 0 && !u.Executed && p.Mark.Topic != review.TopicPreview {
			u.Resources = []report.Resource{} // they are listed above
		}
		size += leastDetails + len(detailsOf(name, u, ""))
	}
	if len(names) > 0 {
		out.need(min(size, leastFolds))
		out.paragraph("### Details of " + words.Count(len(names), "unit"))
		whole.Next = ""
		out.last().details(whole, names)
	}
}

// plainSpan is codeSpan for a name that a forge or a branch gives. It opens no HTML, and leaves no cell.
func plainSpan(name string) string {
	return codeSpan(strings.NewReplacer("`", "'", "<", "‹", "|", "¦").Replace(oneLine(name)))
}
