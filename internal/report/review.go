package report

import (
	"fmt"
	"slices"
	"strings"

	"nyl/internal/finding"
	"nyl/internal/lifecycle"
	"nyl/internal/review"
	"nyl/internal/unit"
	"nyl/internal/words"
)

// Listing returns what a pull request shows of a unit's plan, if that is yet to be applied and there is anything to see or approve.
func (u *Unit) Listing(id unit.ID) (review.Listing, bool) {
	return review.Listing{Unit: id, Digest: u.ChangeDigest, Actions: u.Actions}, u.ChangeDigest != "" && !u.Executed && (len(u.Actions) > 0 || u.Review != nil)
}

// AwaitsReview reports whether its plan needs an approval that no pull request has given.
func (u *Unit) AwaitsReview() bool { return u.Review != nil && !u.Review.Approved }

// TakeReview adds the reviews of a plan that was made without them.
func (u *Unit) TakeReview(tally review.Tally) {
	if u.Review, u.Reasons = &tally, append(u.Reasons, tally.Reasons...); !tally.Approved {
		return
	}
	u.Reasons = append(u.Reasons, fmt.Sprintf("%s approved it on pull request %d", words.Join(tally.Approvers), tally.PullRequest))
	if u.State == lifecycle.StateAwaitingApproval {
		u.State = lifecycle.StateDue
	}
}

// Eventful reports whether a pull request is told of the unit: it changes something, or it needs something.
func (u *Unit) Eventful() bool {
	idle := u.State.Settled() || u.State.Gone() || u.ChangeDigest != ""
	return !idle || len(u.Actions) > 0 || u.Review != nil || u.Findings.HasErrors()
}

// WithoutCommands returns the unit as it is told of for a commit that is not merged, from which no command may change anything.
func (u *Unit) WithoutCommands() Unit {
	told := *u
	told.Next, told.Findings, told.Reasons = "", WithoutCommands(u.Findings), []string{}
	for _, reason := range u.Reasons {
		if reason = cutCommands(reason); reason != "" {
			told.Reasons = append(told.Reasons, reason)
		}
	}
	return told
}

// WithoutCommands returns findings whose hints name no command.
func WithoutCommands(findings finding.List) finding.List {
	findings = slices.Clone(findings)
	for i := range findings {
		findings[i].Hint = cutCommands(findings[i].Hint)
	}
	return findings
}

// cutCommands keeps the clauses of a text that come before the first that names a command.
func cutCommands(text string) string {
	clauses := strings.Split(text, "; ")
	if at := slices.IndexFunc(clauses, namesCommand); at >= 0 {
		clauses = clauses[:at]
	}
	return strings.Join(clauses, "; ")
}

func namesCommand(clause string) bool {
	return slices.ContainsFunc(strings.Fields(clause), func(word string) bool { return strings.Trim(word, "`") == "nyl" })
}
