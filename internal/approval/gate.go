// Package approval answers one question, purely: may this plan be applied? It
// asks the state guard, the policy, the checks and the approval, in that order,
// and a later one never overrides an earlier.
package approval

import (
	"cmp"
	"slices"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/receipt"
	"nyl/internal/unit"
)

// Case is a plan at the gate.
type Case struct {
	Target Target
	Plan   driver.Plan
	Record *receipt.Record
	Scope  driver.Scope
	Policy unit.Policy
	// Objections is what the unit's checks found.
	Objections finding.List
	Rule       unit.Approval
	// Current says that the unit's receipt already carries this key.
	Current bool
	// Rewrite says that the user asked for an empty plan to be applied.
	Rewrite bool
	// EarlierKey is the key that a teardown of the same source had before it failed half-way.
	EarlierKey digest.Key
	// Review, if set, says why this plan needs a reviewed digest, beside what the record says.
	Review string
	// Reviews is the environment's review rules, which must all pass.
	Reviews []unit.Review
	Grant   Grant
}

// Ruling is the gate's answer.
type Ruling int

// The rulings.
const (
	// Fail: the native state is not the recorded one.
	Fail Ruling = iota
	// Deny: a policy or a check objects, and no approval helps.
	Deny
	// Wait: an approval of this plan would let it through.
	Wait
	Proceed
)

// Verdict is a ruling with its grounds.
type Verdict struct {
	Ruling   Ruling
	Digest   digest.Digest
	Findings finding.List
	// Reason says what a waiting plan waits for.
	Reason string
	// ByDigest says that a waiting plan is to be approved by its digest.
	ByDigest bool
	// Approved says that the plan goes ahead on the Grant, and Reviewed that the Grant named it.
	Approved, Reviewed bool
}

// Wanted returns the approval that a waiting plan needs.
func (v Verdict) Wanted() Grant {
	if v.ByDigest {
		return Grant{Given: true, Digest: v.Digest}
	}
	return Grant{Given: true}
}

// Judge rules on a plan.
func Judge(c Case) Verdict {
	review, fault := Guard(c.Record, c.Scope, c.Plan.State)
	if fault != nil {
		return Verdict{Ruling: Fail, Findings: fault}
	}
	verdict := Verdict{Digest: Digest(c.Target, c.Plan)}
	if objections := slices.Concat(checkPolicy(c), c.Objections); len(objections) > 0 {
		verdict.Ruling, verdict.Findings = Deny, objections
		return verdict
	}
	if review == "" {
		review = reviewReason(c)
	}
	if c.Current && ChangesNothing(c.Plan, c.Rewrite) && review == "" {
		// There is nothing to approve, and an approval that was used already is no fault.
		verdict.Ruling = Proceed
		return verdict
	}
	verdict.Reason, verdict.Findings = withheld(c, review, verdict.Digest)
	if verdict.Reason != "" {
		verdict.Ruling = Wait
		verdict.ByDigest = review != "" || c.Rule.BindPlan || c.Rule.RequireDigest || needsReviewers(c) ||
			c.Grant.Given || c.Grant.Unreviewed || c.Grant.Deferral.holds(c.Plan) != ""
		if review != "" {
			verdict.Findings = append(verdict.Findings, unconfirmedWarning(c)...)
		}
		return verdict
	}
	verdict.Ruling, verdict.Approved, verdict.Reviewed = Proceed, c.Grant.Given, c.Grant.Digest != ""
	return verdict
}

// ChangesNothing reports whether applying a plan would at most bring the stored
// state's own bookkeeping up to date, such as its dependencies.
func ChangesNothing(plan driver.Plan, rewrite bool) bool {
	return plan.Inert || emptyOverState(plan) && !rewrite
}

func emptyOverState(plan driver.Plan) bool {
	return plan.Empty() && plan.State != nil && plan.State.Exists()
}

// withheld says why a plan has to wait, or nothing if it need not.
func withheld(c Case, review string, planned digest.Digest) (string, finding.List) {
	switch {
	case c.Grant.Digest == planned, reviewedInDoubt(c), review == "" && isRemainder(c):
		return "", nil
	case c.Grant.Digest != "" && review != "":
		return "its plan needs a new review: " + review, finding.List{mismatch(c, planned)}
	case c.Grant.Digest != "":
		return "its plan is not the one that was approved", finding.List{mismatch(c, planned)}
	case review != "":
		return "its plan needs a reviewed digest: " + review, refuseBare(c)
	case needsReviewers(c):
		return "its environment needs a review of this plan", refuseBare(c)
	case c.Grant.Unreviewed && !c.Plan.Empty():
		return "this plan was not among those reviewed", nil
	case c.Grant.Deferral.holds(c.Plan) != "":
		return c.Grant.Deferral.holds(c.Plan), nil
	case !c.Rule.Manual, harmless(c):
		return "", nil
	case c.Rule.RequireDigest:
		return "it needs an approval that names its plan's digest", refuseBare(c)
	case c.Grant.Given:
		return "", nil
	default:
		return "it needs a manual approval", nil
	}
}

// reviewedInDoubt reports whether this very plan was reviewed while an attempt
// seemed lost, whose outcome has since been found.
func reviewedInDoubt(c Case) bool {
	if c.Grant.Digest == "" || c.Target.UnconfirmedAt > 0 {
		return false
	}
	c.Target.UnconfirmedAt = c.Record.Revision
	return c.Grant.Digest == Digest(c.Target, c.Plan)
}

// harmless reports whether a manual unit's plan has nothing in it to approve.
func harmless(c Case) bool {
	return emptyOverState(c.Plan) && (c.Rule.BindPlan || c.Current)
}

// reviewReason says why a plan needs a reviewed digest whatever the unit's approval, or nothing.
func reviewReason(c Case) string {
	r := c.Record
	unconfirmed := r.UnconfirmedCreates()
	switch {
	case c.Review != "" || r.Review != "":
		return cmp.Or(c.Review, r.Review)
	case c.Plan.State == nil:
		return "" // the rest is about a native state
	case r.Repair != nil:
		return "its tool was run by hand"
	case len(unconfirmed) > 0:
		return unconfirmed[0].Message
	case c.Plan.Creates() && (r.Unconfirmed || r.Attempt != nil):
		return "a lost run may already have created these resources"
	case r.LostApply() && c.Target.Operation == driver.OperationDestroy && len(c.Plan.Changes) == 0:
		return "a lost run may have created resources that no state knows"
	default:
		return ""
	}
}

// unconfirmedWarning tells a reviewer which resources to look for first.
func unconfirmedWarning(c Case) finding.List {
	warnings := c.Record.UnconfirmedCreates()
	for i := range warnings {
		warnings[i].Severity = finding.SeverityWarning
	}
	return warnings
}

func mismatch(c Case, planned digest.Digest) finding.Finding {
	return finding.Errorf(CodeDigestMismatch, "the plan has digest %s, but %s was approved; nothing was applied", planned, c.Grant.Digest).
		WithHint("review the new plan, and approve its digest")
}

func refuseBare(c Case) finding.List {
	if !c.Grant.Given {
		return nil
	}
	return finding.List{finding.Errorf(CodeDigestRequired, "an approval without a digest is not enough for %s", c.Target.Unit).
		WithHint("review the plan, and name its digest in --approve")}
}
