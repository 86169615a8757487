package firestartr

import (
	"cmp"
	"slices"

	"nyl/internal/finding"
	"nyl/internal/unit/exact"
)

// workspace is a claim, or one variant of it, on its way to being a unit.
type workspace struct {
	claim document
	// name is what references call it.
	name string
	// settings is providers.terraform, with the defaults and a variant's overrides.
	settings exact.Node
	// parent and variant are set for a variant. variant is its entry in the claim.
	parent  *workspace
	variant exact.Node

	// unit is its unit's name, and imported says that the project has that unit already.
	unit     string
	imported bool

	stateKey  string
	backend   *providerConfig
	providers []*providerConfig
	code      code
	values

	findings finding.List
	// refused is the first reason for which it gets no unit.
	refused *finding.Finding
}

func (w *workspace) refuse(why finding.Finding) { w.refused = cmp.Or(w.refused, &why) }

func (w *workspace) note(f finding.Finding) { w.findings = append(w.findings, f) }

func (w *workspace) hasUnit() bool { return w.imported || w.refused == nil }

func (w *workspace) position() finding.Position {
	if w.parent != nil {
		return w.variant.Position
	}
	return w.claim.Field("name").Position
}

// workspaces returns each claim, followed by its variants.
func (d *documents) workspaces() (all []*workspace) {
	for _, claim := range d.claims {
		if !claim.Field("name").IsScalar() {
			d.faults = append(d.faults, refusal(claim.Field("kind").Position, "a claim without a name is left out").
				WithHint("give it one, and run `nyl import firestartr` again"))
			continue
		}
		claim.Node = withDefaults(claim.Node, d.defaultsFor(claim))
		w := &workspace{claim: claim, name: claim.Field("name").Text, settings: claim.Field("providers", "terraform")}
		if !w.settings.IsMap() {
			w.refuse(refusal(w.position(), "it has no providers.terraform"))
		}
		w.checkFields()
		all = append(all, w)
		for _, variant := range w.settings.Field("variants").Items() {
			all = append(all, w.variantOf(variant))
		}
	}
	return all
}

// withDefaults merges at every depth, but takes a claim's sync as it is.
func withDefaults(claim, defaults exact.Node) exact.Node {
	if shared := defaults.Field("providers", "terraform"); shared.IsMap() && claim.Field("providers", "terraform", "sync").Exists() {
		defaults = defaults.With("providers", defaults.Field("providers").With("terraform", shared.Without("sync")))
	}
	return merge(defaults, claim)
}

func (w *workspace) checkFields() {
	known := []string{"name", "source", "module", "values", "valuesSchema", "context", "tfStateKey", "policy", "sync", "variants", "files"}
	for _, field := range w.settings.Fields() {
		if !slices.Contains(known, field.Name) {
			w.note(obstacle(field.Position, "nyl does not know the claim's field %q", field.Name).WithHint("check that the unit needs nothing in its place"))
		}
	}
	if schema := w.settings.Field("valuesSchema"); schema.Exists() {
		w.note(remark(schema.Position, "nyl does not check values against a valuesSchema").WithHint("put its rules into the module's variables, or into a check"))
	}
}

func (w *workspace) variantOf(entry exact.Node) *workspace {
	overrides := entry.Field("overrides")
	v := &workspace{
		claim: w.claim, parent: w, variant: entry, refused: w.refused, findings: slices.Clone(w.findings),
		name: w.workspaceName() + "-" + entry.Field("name").Text,
	}
	// A variant never has its claim's state.
	v.settings = w.settings.Without("variants", "tfStateKey")
	if sync := v.settings.Field("sync"); sync.IsMap() && (overrides.Field("sync", "period").Exists() || overrides.Field("sync", "schedule").Exists()) {
		v.settings = v.settings.With("sync", sync.Without("period", "schedule"))
	}
	if overrides.IsMap() {
		v.settings = merge(v.settings, overrides)
	}
	if !entry.Field("name").IsScalar() {
		v.refuse(refusal(entry.Position, "a variant has no name"))
	}
	allowed := []string{"values", "valuesSchema", "context", "tfStateKey", "policy", "sync", "files"}
	for _, field := range overrides.Fields() {
		if !slices.Contains(allowed, field.Name) {
			v.refuse(refusal(field.Position, "a variant can't override %q", field.Name))
		}
	}
	return v
}

// workspaceName is the name from which Firestartr makes that of the rendered resource.
func (w *workspace) workspaceName() string {
	if w.parent != nil {
		return w.name
	}
	return cmp.Or(w.settings.Field("name").Text, w.name)
}

// merge lays over on under as Firestartr does: maps by their keys, and lists by their indexes.
func merge(under, over exact.Node) exact.Node {
	switch {
	case under.IsMap() && over.IsMap():
		for _, field := range under.Fields() {
			if own, ok := over.Lookup(field.Name); ok {
				field = merge(field, own)
			}
			over = over.With(field.Name, field)
		}
	case under.IsList() && over.IsList():
		over.Children = slices.Clone(over.Children)
		for i, item := range under.Items() {
			if i < len(over.Children) {
				over.Children[i] = merge(item, over.Children[i])
			} else {
				over.Children = append(over.Children, item)
			}
		}
	}
	return over
}
