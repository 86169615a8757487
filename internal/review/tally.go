// Package review holds the pure rules of a pull request's review: what a comment
// shows of a plan, and who has approved that plan. Nothing here reaches a forge.
//
// It promises that a review counts only for a plan whose digest and whole list
// of actions were in plain sight before the review was given.
package review

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"nyl/internal/digest"
	"nyl/internal/unit"
	"nyl/internal/words"
)

// Stance is what a person has said. Of two at the same moment, the greater one counts.
type Stance int

// The stances.
const (
	Approves Stance = iota
	// Dismissed is a review that no longer stands. It does not bring back an earlier one.
	Dismissed
	RequestsChanges
)

// Verdict is one review, or one approving comment.
type Verdict struct {
	By     Person
	Stance Stance
	// At is zero if the forge does not say. The verdict is then taken for the last, and approves nothing.
	At time.Time
	// Only is the digest that a comment names. It is empty for a review, which is about all that was shown.
	Only digest.Digest
}

// Person is someone with a verdict, and that person's standing today.
type Person struct {
	Login    string
	Bot      bool
	CanWrite bool
	// Teams holds those of the rules' teams that the person is in.
	Teams []unit.Reviewer
}

// Case is one plan on one pull request.
type Case struct {
	// Rules must all pass. With none, the default rule must.
	Rules  []unit.Review
	Digest digest.Digest
	Author string
	// Shown is since when the plan has stood in a comment as it is. It is zero if it does not.
	Shown time.Time
	// Spent, if set, is when the unit was last applied with this pull request's changes. Its
	// reviews are then used up, whatever the clocks say, and so are the earlier comments.
	Spent    time.Time
	Verdicts []Verdict
}

// Tally is how a plan's review stands.
type Tally struct {
	Approved bool `json:"approved"`
	// PullRequest is zero if none shows the plan.
	PullRequest int      `json:"pullRequest,omitempty"`
	Approvers   []string `json:"approvers,omitempty"`
	// Objectors is those who have requested changes.
	Objectors []string `json:"objectors,omitempty"`
	// Reasons says what is missing, and why a verdict does not count.
	Reasons []string `json:"-"`
}

// Count says who has approved a plan, and whether that is enough.
func Count(c Case) Tally {
	if c.Shown.IsZero() {
		return Tally{Reasons: []string{"no comment shows this plan as it is"}}
	}
	c.Rules = OrDefault(c.Rules)
	var t Tally
	var approvers []Person
	var passedOver []string
	for _, v := range lastVerdicts(c) {
		switch flaw := c.flaw(v); {
		case flaw != "":
			passedOver = append(passedOver, fmt.Sprintf("the verdict of %s does not count: %s", v.By.Login, flaw))
		case v.Stance == RequestsChanges:
			t.Objectors = append(t.Objectors, v.By.Login)
		default:
			approvers, t.Approvers = append(approvers, v.By), append(t.Approvers, v.By.Login)
		}
	}
	if len(t.Objectors) > 0 {
		t.Reasons = append(t.Reasons, "changes were requested by "+words.Join(t.Objectors))
	}
	for _, rule := range c.Rules {
		if given := len(slices.DeleteFunc(slices.Clone(approvers), func(p Person) bool { return !p.isIn(rule) })); given < rule.Approvals {
			t.Reasons = append(t.Reasons, fmt.Sprintf("it needs %s, and has %d", Demand(rule, func(name string) string { return name }), given))
		}
	}
	if t.Approved = len(t.Reasons) == 0; !t.Approved {
		t.Reasons = append(slices.Compact(t.Reasons), passedOver...)
	}
	return t
}

// lastVerdicts returns each person's last word on the plan, in the order of their logins.
func lastVerdicts(c Case) (verdicts []Verdict) {
	last := map[string]Verdict{}
	for _, v := range c.Verdicts {
		login := strings.ToLower(v.By.Login)
		earlier, spoke := last[login]
		if (v.Only == "" || v.Only == c.Digest) && (!spoke || v.follows(earlier)) {
			last[login] = v
		}
	}
	for _, login := range slices.Sorted(maps.Keys(last)) {
		verdicts = append(verdicts, last[login])
	}
	return verdicts
}

func (v Verdict) follows(other Verdict) bool {
	if v.At.Equal(other.At) {
		return v.Stance > other.Stance
	}
	return v.At.IsZero() || !other.At.IsZero() && v.At.After(other.At)
}

// flaw says why a verdict does not count, or nothing. A request for changes never lapses.
func (c Case) flaw(v Verdict) string {
	switch {
	case v.Stance == Dismissed:
		return "it was dismissed"
	case strings.EqualFold(v.By.Login, c.Author):
		return "that is the author"
	case v.By.Bot:
		return "that is a bot"
	case !v.By.CanWrite:
		return "that account has no write access"
	case !slices.ContainsFunc(c.Rules, v.By.isIn):
		return "review.from does not name that account"
	case v.Stance == RequestsChanges:
		return ""
	case !v.At.After(c.Shown):
		return "it is not later than the comment's last update"
	case !c.Spent.IsZero() && (v.Only == "" || !v.At.After(c.Spent)):
		return "the unit has been applied since"
	default:
		return ""
	}
}

func (p Person) isIn(rule unit.Review) bool {
	return len(rule.From) == 0 || slices.ContainsFunc(rule.From, func(reviewer unit.Reviewer) bool {
		if _, isTeam := reviewer.Team(); isTeam {
			return slices.Contains(p.Teams, reviewer)
		}
		return strings.EqualFold(string(reviewer), p.Login)
	})
}

// OrDefault returns the rules that judge a plan which needs an approval, in an environment that may have none.
func OrDefault(rules []unit.Review) []unit.Review {
	if len(rules) == 0 {
		return []unit.Review{unit.DefaultReview()}
	}
	return rules
}

// Demand words a rule, as in "1 approval from team:dba or team:sre". quote writes each name.
func Demand(rule unit.Review, quote func(string) string) string {
	from := "anyone with write access"
	if len(rule.From) > 0 {
		names := make([]string, len(rule.From))
		for i, reviewer := range rule.From {
			names[i] = quote(string(reviewer))
		}
		from = strings.Join(names, " or ")
	}
	return words.Count(rule.Approvals, "approval") + " from " + from
}

// Teams returns the teams that some rules name.
func Teams(rules []unit.Review) (teams []unit.Reviewer) {
	for _, rule := range rules {
		for _, reviewer := range rule.From {
			if _, isTeam := reviewer.Team(); isTeam && !slices.Contains(teams, reviewer) {
				teams = append(teams, reviewer)
			}
		}
	}
	return teams
}
