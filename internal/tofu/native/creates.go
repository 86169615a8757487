package native

import (
	"slices"

	tfjson "github.com/hashicorp/terraform-json"

	"nyl/internal/digest"
	"nyl/internal/secret"
)

// Create is an object that a plan creates, alone or as a replacement.
type Create struct {
	// Address is as the tool prints it, and is not masked.
	Address string

	place place
	// replaces says that another object stood at the address, and oldID is that one's id, if it had any.
	replaces bool
	oldID    digest.Value
	// removesFirst says that the old object leaves the state before the create begins.
	removesFirst bool
}

// place is an address in parts, as both a plan and a state give it.
type place struct{ module, kind, name, key string }

// Creates returns the objects that the plan creates.
func (p *Plan) Creates() []Create {
	var creates []Create
	for _, r := range p.ResourceChanges {
		if step := slices.Index(r.Change.Actions, tfjson.ActionCreate); step >= 0 {
			creates = append(creates, Create{
				Address: r.Address, place: place{r.ModuleAddress, r.Type, r.Name, r.Index.String()},
				replaces: len(r.Change.Actions) > 1, oldID: r.Change.Before.Field("id"), removesFirst: step > 0,
			})
		}
	}
	return creates
}

// MaskedAddress returns the address as a plan's changes show it.
func (c Create) MaskedAddress(masker *secret.Masker) string { return maskAddress(masker, c.Address) }

// Lacks returns the creates whose new object, tainted or not, can't be seen in
// the state. upToDate says that the tool saved this state as its apply ended.
//
// An object at the address of a replacement may be the old one: the state may be
// stale, and the tools put the old object back when create_before_destroy fails.
func (s *State) Lacks(creates []Create, upToDate bool) []Create {
	ids := map[place]digest.Value{}
	for _, resource := range s.Resources {
		for _, object := range resource.Instances {
			if resource.Mode == modeManaged && object.Deposed == "" {
				ids[place{resource.Module, resource.Type, resource.Name, object.Key.String()}] = object.Attributes.Field("id")
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(creates), func(c Create) bool {
		id, present := ids[c.place]
		return present && (!c.replaces || c.removesFirst && upToDate || !id.Equal(c.oldID))
	})
}
