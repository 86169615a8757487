package firestartr

import (
	"slices"
	"strconv"
	"strings"

	"nyl/internal/proposal"
	"nyl/internal/unit"
)

// names is the names that are taken.
type names map[string]bool

// take returns a valid name that is free, and as near to the wanted one as may be.
func (taken names) take(wanted string) string {
	if unit.CheckName("", wanted) != nil {
		wanted = proposal.Name(wanted)
	}
	name := wanted
	for n := 2; taken[name]; n++ {
		name = wanted + "-" + strconv.Itoa(n)
	}
	taken[name] = true
	return name
}

// place is a Document.From: a file, and the name of what was found in it.
func place(file, name string) string { return file + "#" + name }

// madeFor goes by the name alone, so that moving a claim to another file does not import it twice.
func madeFor(e proposal.Existing, name string) bool {
	file, found, _ := strings.Cut(e.From, "#")
	return found == name && (isYAML(file) || file == renderedPlace)
}

// nameUnits gives each workspace its unit's name, and finds those that have a unit already.
func nameUnits(r proposal.Repository, all []*workspace) {
	units, taken := slices.Clone(r.Existing), names{}
	units = slices.DeleteFunc(units, func(e proposal.Existing) bool {
		return e.Kind == proposal.KindEnvironment || e.Kind == proposal.KindProviderConfig
	})
	for _, e := range units {
		taken[e.Name] = true
	}
	for _, w := range all {
		wanted := w.name
		if w.parent != nil {
			wanted = w.variantUnit()
		}
		i := slices.IndexFunc(units, func(e proposal.Existing) bool { return madeFor(e, w.name) })
		if i < 0 && w.parent != nil && w.parent.imported {
			i = slices.IndexFunc(units, func(e proposal.Existing) bool { return e.Name == wanted && e.From == "" })
		}
		if w.imported = i >= 0; w.imported {
			w.unit = units[i].Name
		} else {
			w.unit = taken.take(wanted)
		}
	}
}

// variantUnit is the name that nyl gives to a variant of the parent's unit.
func (w *workspace) variantUnit() string { return w.parent.unit + "-" + w.variant.Field("name").Text }
