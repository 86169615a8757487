package terragrunt

import (
	"slices"

	"github.com/zclconf/go-cty/cty"

	"nyl/internal/digest"
	"nyl/internal/finding"
	"nyl/internal/proposal"
	"nyl/internal/terragrunt/evaluate"
)

// references spells a unit's uses of other units, and keeps the outputs that it reads.
type references struct {
	unit      *unitReader
	producers *importer
	reads     []evaluate.Output
}

// withReferences spells a value for a manifest, with a reference for each symbol in it.
func (r *references) withReferences(v cty.Value, at finding.Position) digest.Value {
	switch {
	case evaluate.IsList(v):
		var items []digest.Value
		for _, item := range v.AsValueSlice() {
			items = append(items, r.withReferences(item, at))
		}
		return digest.Array(items...)
	case evaluate.IsMap(v) && !hasAny(sortedKeys(v.AsValueMap()), "fromUnit", "fromExpression"):
		fields, values := map[string]digest.Value{}, v.AsValueMap()
		for _, name := range sortedKeys(values) {
			fields[name] = r.withReferences(values[name], at)
		}
		return digest.Object(fields)
	case !evaluate.IsMap(v) && evaluate.SymbolOf(v) == nil:
		return proposal.Literal(exact(v))
	}
	computed, fault := evaluate.Express(v, at)
	if !r.unit.check(fault) {
		return digest.Value{}
	}
	return r.reference(computed, at)
}

func (r *references) reference(c *evaluate.Computed, at finding.Position) digest.Value {
	r.reads = append(r.reads, c.Reads...)
	if !c.Plain {
		if i := slices.IndexFunc(c.Reads, r.producers.isSensitive); i >= 0 {
			r.unit.report(evaluate.Faultf(at, "an expression uses the sensitive output %q, which nyl passes on only as it is", c.Reads[i].Name).
				WithHint("give it to a variable of its own, and build the value in the module"))
		}
		return digest.Object(nil).With("fromExpression", digest.String(proposal.LiteralText(c.Text)))
	}
	target := digest.Object(map[string]digest.Value{"unit": digest.String(r.producers.names[c.Reads[0].Dir]), "output": digest.String(c.Reads[0].Name)})
	if c.Pointer != "" {
		target = target.With("pointer", digest.String(proposal.LiteralText(string(c.Pointer))))
	}
	return digest.Object(nil).With("fromUnit", target)
}

func (r *references) readsSensitive(v cty.Value) bool {
	whole, _ := evaluate.Express(v, r.unit.config.At) // the caller reports its fault
	return slices.ContainsFunc(whole.Reads, r.producers.isSensitive)
}

// dependsOn names the units that must run first, less those which a reference names already.
func (r *references) dependsOn() []string {
	var names []string
	add := func(written string, at finding.Position) {
		dir := r.unit.tree.UnitDir(r.unit.dir, written)
		switch {
		case r.producers.names[dir] == "":
			r.unit.report(differs(at, "the unit no longer waits for %s, where the project has no unit", dir).WithHint("add it under dependsOn when there is one"))
		case !r.producers.unit(dir).excluded && !slices.ContainsFunc(r.reads, func(o evaluate.Output) bool { return o.Dir == dir }):
			names = append(names, r.producers.names[dir])
		}
	}
	for _, b := range r.unit.config.All("dependency") {
		if r.unit.flag(b.Settings["enabled"], true) {
			if written := r.unit.text(b.Settings["config_path"]); written != "" {
				add(written, b.At)
			}
		}
	}
	for _, b := range r.unit.config.All("dependencies") {
		for _, written := range r.unit.texts(b.Settings["paths"]) {
			add(written, b.At)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
