package firestartr

import (
	"slices"

	"nyl/internal/digest"
	"nyl/internal/proposal"
	"nyl/internal/unit"
)

// joinAsVariant adds a variant to its claim's unit, and reports whether that gives it exactly
// this spec. Otherwise it needs a unit of its own: overrides can't take a value away, and a unit
// and its variants share their lock file and are disabled together.
func (w *workspace) joinAsVariant(parent *proposal.Document, spec []proposal.Field) bool {
	suffix := w.variant.Field("name").Text
	if suffix == "default" || unit.CheckName("variant", suffix) != nil || w.unit != w.variantUnit() ||
		w.findings.HasErrors() || parent.Findings.HasErrors() || !w.hasProvidersOf(w.parent) {
		return false
	}
	inherited, wanted := asObject(parent.Spec), asObject(spec)
	if !wanted.Field("source").Equal(inherited.Field("source")) || !wanted.Field("extraFiles").Equal(inherited.Field("extraFiles")) {
		return false
	}
	overrides, ok := difference(inherited.Without("variants", "sync"), wanted.Without("sync"))
	if !ok {
		return false
	}
	if !wanted.Field("sync").Equal(inherited.Field("sync")) {
		overrides = overrides.With("sync", syncOver(inherited.Field("sync"), wanted.Field("sync")))
	}
	variants := append(slices.Clone(inherited.Field("variants").Items()), object("name", suffix).With("overrides", overrides))
	parent.Spec = append(slices.DeleteFunc(parent.Spec, func(f proposal.Field) bool { return f.Name == "variants" }),
		proposal.Field{Name: "variants", Value: digest.Array(variants...)})
	parent.Findings = slices.Concat(parent.Findings, w.findings).Distinct()
	return true
}

func asObject(spec []proposal.Field) digest.Value {
	fields := map[string]digest.Value{}
	for _, field := range spec {
		fields[field.Name] = field.Value
	}
	return digest.Object(fields)
}

// difference returns what, merged over one value, gives the other.
func difference(inherited, wanted digest.Value) (digest.Value, bool) {
	if !isPlainMap(inherited) || !isPlainMap(wanted) {
		return wanted, true
	}
	if slices.ContainsFunc(inherited.Names(), func(name string) bool { return !slices.Contains(wanted.Names(), name) }) {
		return digest.Value{}, false
	}
	changed := map[string]digest.Value{}
	for name, field := range wanted.Fields() {
		if same, has := inherited.Lookup(name); has && field.Equal(same) {
			continue
		}
		var ok bool
		if changed[name], ok = difference(inherited.Field(name), field); !ok {
			return digest.Value{}, false
		}
	}
	return digest.Object(changed), true
}

func isPlainMap(v digest.Value) bool {
	return v.Type() == digest.TypeObject && v.Field("fromUnit").IsZero() && v.Field("fromExpression").IsZero()
}
