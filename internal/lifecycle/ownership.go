package lifecycle

import (
	"cmp"
	"slices"

	"nyl/internal/driver"
	"nyl/internal/unit"
)

// Claim says that a unit is declared, or recorded, with a scope.
type Claim struct {
	Owner    unit.ID
	Scope    driver.Scope
	Declared bool
	// Incomplete says that the unit's env.values add to this scope. Another unit
	// that has it with nothing added may get the same through a secret or passthrough.
	Incomplete bool
}

// Conflict is two units that claim one scope. If either claim is only recorded, it is First.
type Conflict struct{ First, Second Claim }

// Conflicts pairs each claim with the first other unit's claim on its scope.
func Conflicts(claims []Claim) []Conflict {
	declared := map[Claim]bool{}
	for _, claim := range claims {
		declared[claim] = claim.Declared
	}
	claims = slices.DeleteFunc(slices.Clone(claims), func(c Claim) bool {
		return c.Scope.IsZero() || !c.Declared && declared[Claim{c.Owner, c.Scope, true, c.Incomplete}]
	})
	slices.SortFunc(claims, func(a, b Claim) int {
		if a.Declared != b.Declared {
			if b.Declared {
				return -1
			}
			return 1
		}
		return a.Owner.Compare(b.Owner)
	})
	var conflicts []Conflict
	// Two incomplete claims are judged by their complete ones.
	first, firstComplete := map[driver.Scope]Claim{}, map[driver.Scope]Claim{}
	for _, claim := range claims {
		rivals := first
		if claim.Incomplete {
			rivals = firstComplete
		}
		if earlier, taken := rivals[claim.Scope]; taken && earlier.Owner != claim.Owner {
			conflicts = append(conflicts, Conflict{earlier, claim})
		}
		if first[claim.Scope] = cmp.Or(first[claim.Scope], claim); !claim.Incomplete {
			firstComplete[claim.Scope] = cmp.Or(firstComplete[claim.Scope], claim)
		}
	}
	return conflicts
}
