package unit

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"nyl/internal/finding"
	"nyl/internal/unit/exact"
)

// The limits on the units of all environments together, measured as
// exact.Node.Size does. Aliases, placeholders, defaults, variants and environments
// multiply each other, so files that each keep their own limits can still
// describe more than fits in memory.
const (
	// maxProjectSize leaves room for very many ordinary units.
	maxProjectSize = 5_000_000
	// maxBulk bounds what the units hold beyond ordinarySize each.
	maxBulk      = 1_500_000
	ordinarySize = 200
	// sizeOfAUnit is what a unit costs before its first field.
	sizeOfAUnit = 10
)

// expansion adds up how large a project would be once it is resolved, without
// resolving it. It stops at a limit, so the limits bound its time too.
type expansion struct {
	project    *Project
	size, bulk int
	// allowance is how much more the current unit may hold before that counts as bulk.
	allowance int
}

// checkSize refuses a project that is too large to resolve.
func (p *Project) checkSize(documents []*document) finding.List {
	e := expansion{project: p}
	last := e.addProject(documents)
	if last == nil {
		return nil
	}
	limit := fmt.Sprintf("%d values", maxProjectSize)
	if e.bulk > maxBulk {
		limit = fmt.Sprintf("%d values, not counting the first %d of each", maxBulk, ordinarySize)
	}
	return finding.List{finding.Errorf(exact.CodeLimit,
		"the units of all environments, with their variants, defaults and aliases, expand beyond the limit of %s", limit).
		WithHint("move bulky data into files that the units read, or split the project").At(last.position)}
}

// addProject returns the document with which the project passed a limit, or nil.
func (e *expansion) addProject(documents []*document) *document {
	p := e.project
	units := slices.SortedFunc(maps.Values(p.units), func(a, b *document) int { return strings.Compare(a.name, b.name) })
	environments := slices.DeleteFunc(slices.Clone(documents), func(d *document) bool { return d.kind != kindEnvironment })
	selected := map[*document]bool{}
	for _, d := range environments {
		if e.allowance = ordinarySize; !e.add(d.written, &filler{}) {
			return d
		}
		f := filler{environment: d.name}
		f.values = f.fill(d.spec().Field("values"))
		wanted := textsByName(f.fill(d.spec().Field("unitSelector")).Field("matchLabels"))
		for _, u := range units {
			if !hasLabels(u.labels, wanted) {
				continue
			}
			if selected[u] = true; !e.addFamily(u, f) {
				return u
			}
		}
	}
	// What no environment selects is still resolved once, to be validated.
	for _, d := range documents {
		if d.kind != kindEnvironment && !selected[d] && !e.addFamily(d, filler{}) {
			return d
		}
	}
	return nil
}

// addFamily adds a unit and its variants, and reports whether the limits still hold.
func (e *expansion) addFamily(d *document, f filler) bool {
	defaults, spec := e.project.Config.defaults.Field(d.kind), d.spec()
	f.unit, f.variant = d.name, baseVariant
	if !e.addUnit(f, defaults, spec) {
		return false
	}
	variants := e.project.variants(d, f).Items()
	if len(variants) > 0 {
		defaults, spec = defaults.Without("variants"), spec.Without("variants")
	}
	for _, variant := range variants {
		f.variant = nameIn(variant, "name").Text
		if f.unit = d.name + "-" + f.variant; !e.addUnit(f, defaults, spec, variant.Field("overrides")) {
			return false
		}
	}
	return true
}

// addUnit adds a unit's layers, and the ProviderConfigs that they name.
func (e *expansion) addUnit(f filler, layers ...exact.Node) bool {
	e.size, e.allowance = e.size+sizeOfAUnit, ordinarySize
	for _, layer := range layers {
		if !e.add(layer, &f) {
			return false
		}
		context := f.fill(layer.Field("context"))
		for _, name := range append(context.Field("providers").Texts(), context.Field("backend").Text) {
			if config := e.project.providerConfigs[name]; config != nil && !e.add(config.written, &f) {
				return false
			}
		}
	}
	return true
}

// add adds a tree, and the values that its placeholders stand for.
func (e *expansion) add(n exact.Node, f *filler) bool {
	own := n.OwnSize()
	ordinary := min(own, e.allowance)
	e.size, e.bulk, e.allowance = e.size+own, e.bulk+own-ordinary, e.allowance-ordinary
	if f.values.IsMap() && strings.Contains(n.Text, "values.") {
		for _, match := range placeholderSyntax().FindAllStringSubmatch(n.Text, -1) {
			// A placeholder that has no value is reported when the unit is resolved.
			if value, fault := f.lookup(match[1]); fault == nil && !e.add(value, &filler{}) {
				return false
			}
		}
	}
	for _, child := range n.Children {
		if !e.add(child, f) {
			return false
		}
	}
	return e.size <= maxProjectSize && e.bulk <= maxBulk
}
