package review

import (
	"slices"
	"strings"
	"testing"
	"time"

	"nyl/internal/digest"
	"nyl/internal/git"
	"nyl/internal/unit"
)

var (
	planned = digest.Of(digest.String("planned"))
	another = digest.Of(digest.String("another"))
)

func at(second int) time.Time { return time.Date(2026, 3, 2, 9, 0, second, 0, time.UTC) }

func TestWhoHasApprovedWhat(t *testing.T) {
	t.Parallel()
	ada, bob := Person{Login: "ada", CanWrite: true}, Person{Login: "bob", CanWrite: true, Teams: []unit.Reviewer{"team:sre"}}
	says := func(p Person, stance Stance, second int) Verdict {
		return Verdict{By: p, Stance: stance, At: at(second)}
	}
	names := func(p Person, d digest.Digest, second int) Verdict { return Verdict{By: p, At: at(second), Only: d} }
	needs := func(approvals int, from ...unit.Reviewer) unit.Review {
		return unit.Review{Approvals: approvals, From: from}
	}
	type (
		verdicts = []Verdict
		rules    = []unit.Review
	)
	// The plan has been shown since second 10. A case with no reason is approved.
	for name, c := range map[string]struct {
		rules     rules
		verdicts  verdicts
		spent     time.Time
		approvers string
		reason    string
	}{
		"no review":                  {reason: "it needs 1 approval from anyone with write access, and has 0"},
		"a later approval":           {verdicts: verdicts{says(ada, Approves, 11)}, approvers: "ada"},
		"one in the same second":     {verdicts: verdicts{says(ada, Approves, 10)}, reason: "not later than the comment"},
		"an earlier one":             {verdicts: verdicts{says(ada, Approves, 9)}, reason: "not later than the comment"},
		"one with no time":           {verdicts: verdicts{{By: ada}}, reason: "not later than the comment"},
		"a renewed one":              {verdicts: verdicts{says(ada, Approves, 12), says(ada, Approves, 9)}, approvers: "ada"},
		"a dismissed one":            {verdicts: verdicts{says(ada, Approves, 11), says(ada, Dismissed, 12)}, reason: "dismissed"},
		"a dismissed objection":      {verdicts: verdicts{says(ada, Dismissed, 11), says(bob, Approves, 12)}, approvers: "bob"},
		"the author's":               {verdicts: verdicts{says(Person{Login: "Arthur", CanWrite: true}, Approves, 11)}, reason: "the author"},
		"a bot's":                    {verdicts: verdicts{says(Person{Login: "ci", CanWrite: true, Bot: true}, Approves, 11)}, reason: "a bot"},
		"a reader's":                 {verdicts: verdicts{says(Person{Login: "rita"}, Approves, 11)}, reason: "no write access"},
		"a reader's objection":       {verdicts: verdicts{says(Person{Login: "rita"}, RequestsChanges, 12), says(ada, Approves, 11)}, approvers: "ada"},
		"an objection":               {verdicts: verdicts{says(ada, Approves, 11), says(bob, RequestsChanges, 12)}, approvers: "ada", reason: "requested by bob"},
		"an objection never lapses":  {verdicts: verdicts{says(ada, Approves, 11), says(bob, RequestsChanges, 1)}, approvers: "ada", reason: "requested by bob"},
		"an objection with no time":  {verdicts: verdicts{{By: ada, Stance: RequestsChanges}, names(ada, planned, 11)}, reason: "requested by ada"},
		"an objection taken back":    {verdicts: verdicts{says(ada, RequestsChanges, 11), says(ada, Approves, 12)}, approvers: "ada"},
		"an approval taken back":     {verdicts: verdicts{says(ada, Approves, 11), says(ada, RequestsChanges, 12)}, reason: "requested by ada"},
		"both in one second":         {verdicts: verdicts{says(ada, RequestsChanges, 11), says(ada, Approves, 11)}, reason: "requested by ada"},
		"a comment":                  {verdicts: verdicts{says(ada, Approves, 9), names(ada, planned, 11)}, approvers: "ada"},
		"a comment on another plan":  {verdicts: verdicts{names(ada, another, 11)}, reason: "has 0"},
		"a comment before the plan":  {verdicts: verdicts{names(ada, planned, 9)}, reason: "not later than the comment"},
		"used up":                    {verdicts: verdicts{names(ada, planned, 11)}, spent: at(20), reason: "applied since"},
		"a review, by a fast clock":  {verdicts: verdicts{says(ada, Approves, 21)}, spent: at(20), reason: "applied since"},
		"given again":                {verdicts: verdicts{names(ada, planned, 11), names(ada, planned, 21)}, spent: at(20), approvers: "ada"},
		"two of two":                 {rules: rules{needs(2)}, verdicts: verdicts{says(bob, Approves, 11), names(ada, planned, 12)}, approvers: "ada bob"},
		"one person twice":           {rules: rules{needs(2)}, verdicts: verdicts{says(ada, Approves, 11), names(ada, planned, 12)}, approvers: "ada", reason: "has 1"},
		"named":                      {rules: rules{needs(1, "ADA")}, verdicts: verdicts{says(ada, Approves, 11)}, approvers: "ada"},
		"in the team":                {rules: rules{needs(1, "team:sre")}, verdicts: verdicts{says(bob, Approves, 11)}, approvers: "bob"},
		"not in the team":            {rules: rules{needs(1, "team:sre")}, verdicts: verdicts{says(ada, Approves, 11)}, reason: "does not name"},
		"only the declared rule":     {rules: rules{needs(1, "bob"), needs(1, "ada")}, verdicts: verdicts{says(ada, Approves, 11)}, approvers: "ada", reason: "from bob, and has 0"},
		"the recorded and the other": {rules: rules{needs(1, "bob"), needs(1, "ada")}, verdicts: verdicts{says(ada, Approves, 11), says(bob, Approves, 11)}, approvers: "ada bob"},
	} {
		for range 2 {
			got := Count(Case{Rules: c.rules, Digest: planned, Author: "arthur", Shown: at(10), Spent: c.spent, Verdicts: c.verdicts})
			if got.Approved != (c.reason == "") || strings.Join(got.Approvers, " ") != c.approvers || !strings.Contains(strings.Join(got.Reasons, "\n"), c.reason) {
				t.Errorf("%s: got %+v", name, got)
			}
			slices.Reverse(c.verdicts)
		}
		if got := Count(Case{Rules: c.rules, Digest: planned, Verdicts: c.verdicts}); got.Approved {
			t.Errorf("%s: a plan that is not shown is approved", name)
		}
	}
}

func TestAChangeUsesUpTheMergesThatItHolds(t *testing.T) {
	t.Parallel()
	branch := []git.CommitID{"c", "b", "a"}
	for name, c := range map[string]struct {
		last  Change
		merge git.CommitID
		want  bool
	}{
		"a new unit":                    {Change{}, "a", false},
		"merged while the apply ran":    {Change{"b", at(20)}, "c", false},
		"the receipt's own commit":      {Change{"b", at(5)}, "b", true},
		"an older one":                  {Change{"b", at(20)}, "a", true},
		"before a teardown":             {Change{At: at(20)}, "c", true},
		"after a commit that is beyond": {Change{"z", at(5)}, "a", false},
	} {
		if got := c.last.Covers(branch, c.merge, at(10)); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
