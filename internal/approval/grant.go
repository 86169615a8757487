package approval

import (
	"time"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/unit"
)

// Grant is what was approved for one unit.
type Grant struct {
	// Given says that the unit was approved; with a Digest, for that plan alone.
	Given  bool
	Digest digest.Digest
	// By is who approved, and PullRequest where, if they did so on one.
	By          string
	PullRequest int
	// Unreviewed says that a whole run was approved, and that it left this unit as it was.
	Unreviewed bool
	// Reviewed is the plan that Digest names, if a review file holds it.
	Reviewed *Reviewed
	Deferral Deferral
}

// Flag returns the value of the --approve that gives this grant to a unit, or nothing.
func (g Grant) Flag(name unit.Name) string {
	switch {
	case g.Digest != "":
		return string(name) + "=" + string(g.Digest)
	case g.Given:
		return string(name)
	default:
		return ""
	}
}

// Grants is all that was approved for a run.
type Grants struct {
	// Named holds the approvals of single units.
	Named map[unit.ID]Grant
	// Review is nil unless a whole run was approved.
	Review *Review
}

// Review is a whole run, as it was approved.
type Review struct {
	By    string
	Plans map[unit.ID]ReviewedPlan
	// Deferred holds the declaration key of each unit that could not be planned.
	// It is empty in a file that an older nyl wrote.
	Deferred map[unit.ID]digest.Digest
	Rule     DeferredRule
}

// ReviewedPlan is one plan of a Review.
type ReviewedPlan struct {
	Digest  digest.Digest
	Content Reviewed
	// Pending says that its unit was not current, and LastSuccess when it last was made so.
	Pending     bool
	LastSuccess time.Time
}

// Applicant is a unit that asks for its grant.
type Applicant struct {
	ID        unit.ID
	Operation driver.Operation
	// Used is the digest under which this run has torn down a unit of the same name.
	Used digest.Digest
	// Edited reports whether its own spec or files differ from those of a declaration key.
	Edited func(reviewed digest.Digest) bool
}

// For returns a unit's grant. A digest that names the unit wins over the review's,
// and the review's over an approval without one.
func (g Grants) For(a Applicant) Grant {
	grant := g.Named[a.ID]
	if g.Review != nil && grant.Digest == "" {
		grant = g.Review.grant(a, grant)
	}
	// A change of kind is two plans under one name, and the digest of the first is no review of the second.
	if a.Used != "" && grant.Digest == a.Used {
		return Grant{Unreviewed: true}
	}
	return grant
}

func (r *Review) grant(a Applicant, bare Grant) Grant {
	plan, planned := r.Plans[a.ID]
	key, deferred := r.Deferred[a.ID]
	switch {
	case planned:
		return Grant{Given: true, Digest: plan.Digest, By: r.By, Reviewed: &plan.Content}
	case bare.Given:
		return bare
	case deferred && a.Operation == driver.OperationApply:
		return Grant{Deferral: Deferral{Rule: r.Rule, Edited: a.Edited(key)}}
	default:
		return Grant{Unreviewed: true}
	}
}

// Differences says how a plan departs from the reviewed one, if that is at hand.
func (g Grant) Differences(target Target, plan driver.Plan) []string {
	if g.Reviewed == nil {
		return nil
	}
	differences := Differences(g.Reviewed.Parts, Parts(plan))
	if g.Reviewed.Key != target.Key {
		differences = append(differences, "the unit's inputs (another execution key)")
	}
	return differences
}
