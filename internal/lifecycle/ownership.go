package lifecycle

import (
	"slices"

	"nyl/internal/driver"
	"nyl/internal/unit"
)

// Claim says that a unit is declared, or recorded, with a scope.
type Claim struct {
	Owner    unit.ID
	Scope    driver.Scope
	Declared bool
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
		return c.Scope.IsZero() || !c.Declared && declared[Claim{c.Owner, c.Scope, true}]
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
	first := map[driver.Scope]Claim{}
	for _, claim := range claims {
		if earlier, taken := first[claim.Scope]; taken {
			conflicts = append(conflicts, Conflict{earlier, claim})
		} else {
			first[claim.Scope] = claim
		}
	}
	return conflicts
}
