package lifecycle

import (
	"cmp"
	"slices"

	"nyl/internal/driver"
	"nyl/internal/receipt"
	"nyl/internal/unit"
)

// Owner is a unit of one of the project's environments.
type Owner struct {
	Environment unit.EnvironmentName
	Unit        unit.Name
}

func (o Owner) String() string { return string(o.Unit) + " in " + string(o.Environment) }

// Claim says that a unit is declared, or recorded, with a scope.
type Claim struct {
	Owner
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
		return cmp.Or(cmp.Compare(a.Environment, b.Environment), cmp.Compare(a.Unit, b.Unit))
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

// Lineage is what a renamed unit has in common with its old self.
type Lineage struct {
	Kind   driver.Kind
	Origin string
}

// Renames finds new units that may be leaving ones under another name: they have
// the same kind and the same code. It maps each such unit, new or leaving, to a counterpart.
func Renames(arriving map[Owner]Lineage, leaving map[Owner]*receipt.Record) map[Owner]Owner {
	// The first of each lineage stands for the others, so the work is linear.
	firstArriving, firstLeaving := map[Lineage]Owner{}, map[Lineage]Owner{}
	note := func(first map[Lineage]Owner, lineage Lineage, owner Owner) {
		if earlier, ok := first[lineage]; lineage.Origin != "" && (!ok || owner.String() < earlier.String()) {
			first[lineage] = owner
		}
	}
	left := map[Owner]Lineage{}
	for owner, r := range leaving {
		if r.Sent != nil && !r.Retained {
			left[owner] = Lineage{r.Kind, r.Sent.Traits.Origin}
			note(firstLeaving, left[owner], owner)
		}
	}
	counterparts := map[Owner]Owner{}
	for owner, lineage := range arriving {
		note(firstArriving, lineage, owner)
		if old, ok := firstLeaving[lineage]; ok {
			counterparts[owner] = old
		}
	}
	for owner, lineage := range left {
		if renamed, ok := firstArriving[lineage]; ok {
			counterparts[owner] = renamed
		}
	}
	return counterparts
}
