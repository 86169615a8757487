package lifecycle

import (
	"nyl/internal/driver"
	"nyl/internal/receipt"
)

// Adoption is what nyl adopt made of a unit.
type Adoption string

// The adoptions.
const (
	// Adopted: the unit has a receipt, from this run or an earlier one.
	Adopted             Adoption = "adopted"
	AdoptionNoState     Adoption = "no-state"
	AdoptionWouldChange Adoption = "would-change"
	AdoptionFailed      Adoption = "failed"
	// AdoptionWaiting: something else comes first, such as a producer, a hold or a review.
	AdoptionWaiting Adoption = "waiting"
)

// Adoptions lists them in the order in which a summary counts them.
func Adoptions() []Adoption {
	return []Adoption{Adopted, AdoptionNoState, AdoptionWouldChange, AdoptionFailed, AdoptionWaiting}
}

// AdoptionOf sorts a declared unit by its kind, by its record and state after adopt, and by the plan that adopt made, if any.
func AdoptionOf(kind driver.Info, r *receipt.Record, state State, plan *driver.Plan) Adoption {
	switch {
	case r != nil && r.Receipt != nil:
		return Adopted
	case !kind.Plans:
		return AdoptionNoState
	case state == StateFailed && plan == nil:
		return AdoptionFailed
	case plan == nil || plan.Inert:
		return AdoptionWaiting
	case plan.State.Empty():
		return AdoptionNoState
	default:
		return AdoptionWouldChange
	}
}
