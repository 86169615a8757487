package approval

import (
	"slices"

	"nyl/internal/driver"
)

// DeferredRule says what becomes of a unit that a reviewed run left deferred,
// so that nobody has seen its plan.
type DeferredRule string

// The rules, as --deferred takes them.
const (
	// DeferredSafe lets it go on if it is declared as in the review, and its plan destroys nothing.
	DeferredSafe DeferredRule = "safe"
	// DeferredWait holds every plan that changes something.
	DeferredWait DeferredRule = "wait"
	// DeferredApply leaves it to the unit's own approval.
	DeferredApply DeferredRule = "apply"
)

// Deferral is the standing of a unit that was deferred in the review.
type Deferral struct {
	// Rule is empty for any other unit.
	Rule DeferredRule
	// Edited says that its own spec or files are not known to be those of the review.
	Edited bool
}

// holds says why a deferred unit's plan needs a review of its own, or nothing.
func (d Deferral) holds(plan driver.Plan) string {
	const deferred = "it was deferred in the review, "
	switch {
	case d.Rule == "", d.Rule == DeferredApply, plan.Empty():
		return ""
	case d.Rule == DeferredWait:
		return deferred + "and --deferred wait holds it"
	case d.Edited:
		return deferred + "and its own spec or files are not those of that review"
	}
	if i := slices.IndexFunc(plan.Changes, needsFullControl); i >= 0 {
		return deferred + "and its plan would " + string(plan.Changes[i].Action) + " " + plan.Changes[i].Address
	}
	return ""
}
