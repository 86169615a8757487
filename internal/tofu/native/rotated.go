package native

import (
	"slices"

	"nyl/internal/digest"
	"nyl/internal/secret"
)

// Rotated gathers the old values that the plan replaces with a known secret.
// Most are that secret's predecessors, which nothing marks unless the module does.
// One that an output goes on holding is released, or the apply could never run.
func (p *Plan) Rotated(known *secret.Masker) Secrets {
	r := rotation{known: known}
	for _, resource := range slices.Concat(p.ResourceChanges, p.ResourceDrift) {
		r.compare(resource.Change.Before, r.holding(resource.Change.After))
	}
	var outputs []digest.Value
	for name, c := range p.OutputChanges {
		r.compare(c.Before, r.holding(c.After))
		if !p.Configuration.Root.Outputs[name].Sensitive {
			outputs = append(outputs, c.After)
		}
	}
	var found Secrets
	for _, value := range r.replaced {
		alone := secret.NewMasker()
		alone.AddValue(value)
		if alone.Holds(digest.Array(outputs...)) {
			found.Released = append(found.Released, value)
		} else {
			found.Sensitive = append(found.Sensitive, value)
		}
	}
	return found
}

type rotation struct {
	known    *secret.Masker
	replaced []digest.Value
}

// holding returns those of the values that hold a known secret.
func (r *rotation) holding(values ...digest.Value) []digest.Value {
	return slices.DeleteFunc(slices.Clone(values), func(value digest.Value) bool { return !r.known.Holds(value) })
}

// compare notes the smallest parts of before that give way to a secret.
// Any of the successors, which all hold one, may be what takes its place.
func (r *rotation) compare(before digest.Value, successors []digest.Value) {
	switch {
	case before.IsZero() || len(successors) == 0 || slices.ContainsFunc(successors, before.Equal):
	case !isContainer(before) || slices.ContainsFunc(successors, func(v digest.Value) bool { return v.Type() != before.Type() }):
		r.replaced = append(r.replaced, before)
	case before.Type() == digest.TypeArray:
		r.compareItems(before, successors)
	default:
		for name, field := range before.Fields() {
			fields := make([]digest.Value, len(successors))
			for i, successor := range successors {
				fields[i] = successor.Field(name)
			}
			r.compare(field, r.holding(fields...))
		}
	}
}

// compareItems goes by no position, since a set's item moves when its value changes.
func (r *rotation) compareItems(before digest.Value, successors []digest.Value) {
	var items []digest.Value
	for _, successor := range successors {
		items = append(items, successor.Items()...)
	}
	arrived := r.holding(without(items, before.Items())...)
	for _, gone := range without(before.Items(), items) {
		r.compare(gone, arrived)
	}
}

func without(values, unwanted []digest.Value) []digest.Value {
	texts := make(map[string]bool, len(unwanted))
	for _, value := range unwanted {
		texts[value.String()] = true
	}
	return slices.DeleteFunc(slices.Clone(values), func(value digest.Value) bool { return texts[value.String()] })
}
