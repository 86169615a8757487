package unit

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"nyl/internal/finding"
	"nyl/internal/unit/exact"
)

// Review says whose approval of a pull request an environment's changes need.
type Review struct {
	// Approvals is at least 1.
	Approvals int `json:"approvals"`
	// From is empty if anyone with write access may approve.
	From []Reviewer `json:"from,omitempty"`
	// AutoApprove bounds the plans that need no review. It is PolicyObserve if all changes do.
	AutoApprove Policy `json:"autoApprove"`
}

// DefaultReview judges a plan that needs an approval in an environment with no review of its own.
func DefaultReview() Review { return Review{Approvals: 1, AutoApprove: PolicyObserve} }

// Demands reports whether a rule asks for all that another does.
func (r Review) Demands(other Review) bool {
	stranger := func(reviewer Reviewer) bool { return !slices.Contains(other.From, reviewer) }
	return r.Approvals >= other.Approvals && r.AutoApprove.Stricter(other.AutoApprove) == r.AutoApprove &&
		(len(other.From) == 0 || len(r.From) > 0 && !slices.ContainsFunc(r.From, stranger))
}

// Reviewer is a login, or team:NAME.
type Reviewer string

// Team returns the name of the team that it stands for, if it is one.
func (r Reviewer) Team() (string, bool) { return strings.CutPrefix(string(r), "team:") }

func (r Reviewer) valid() bool {
	name, isTeam := r.Team()
	return name != "" && !strings.ContainsFunc(name, func(c rune) bool {
		return !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune("._-", c) && (c != '/' || !isTeam)
	})
}

func (r *report) review(n exact.Node) *Review {
	if !n.IsMap() {
		return nil
	}
	rule := DefaultReview()
	approvals, _ := strconv.Atoi(n.Field("approvals").Value().Text()) // zero if unset
	rule.Approvals, rule.AutoApprove = max(approvals, 1), cmp.Or(policyOf(n.Field("autoApprove")), rule.AutoApprove)
	for _, written := range n.Field("from").Items() {
		reviewer := Reviewer(written.Text)
		if isKnownText(written) && !reviewer.valid() {
			r.add(finding.Errorf(CodeInvalid, "%q in review.from is neither a login nor a team", reviewer).
				WithHint("write a login without @, or a team as 'team:NAME'").At(written.Position))
		}
		rule.From = append(rule.From, reviewer)
	}
	hasTeam := slices.ContainsFunc(rule.From, func(reviewer Reviewer) bool { _, isTeam := reviewer.Team(); return isTeam })
	if named := len(rule.From); named > 0 && named < rule.Approvals && !hasTeam {
		r.add(finding.Errorf(CodeInvalid, "review needs %d approvals, and its from names only %d", rule.Approvals, named).
			WithHint("name more people or a team, or lower approvals").At(n.Field("from").Position))
	}
	return &rule
}
