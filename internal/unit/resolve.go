package unit

import (
	"slices"
	"strings"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/unit/exact"
	"nyl/internal/unit/shape"
)

// baseVariant is {{ variant.name }} in a unit that is not a variant.
const baseVariant = "default"

// family is a document's unit and that unit's variants.
type family struct {
	units []*Unit
	report
}

// resolve makes a document's units for the environment that f belongs to. With
// the zero filler, it finds the faults that they would have in any environment.
// runner is the environment's, which comes between the project's default and the unit's own.
func (p *Project) resolve(d *document, f filler, runner exact.Node) family {
	var result family
	defaults := p.Config.defaults.Field(d.kind)
	if runner.Exists() && !p.kinds[d.kind].StaysLocal {
		defaults = defaults.With("runner", runner)
	}
	variants := p.variants(d, f)
	f.unit, f.variant = d.name, baseVariant
	base := &Unit{Name: Name(d.name), Kind: driver.Kind(d.kind), Labels: d.labels, About: d.about, Position: d.position}
	layers := []exact.Node{defaults.Without("variants"), d.spec().Without("variants")}
	base.document = d
	result.units = append(result.units, p.complete(&result.report, *base, f, append(layers, exact.Node{}.With("variants", variants))...))
	for _, variant := range variants.Items() {
		name := nameIn(variant, "name")
		if !name.IsScalar() || name.Fault != nil || !result.check(name, CheckName("variant", name.Text)) {
			continue
		}
		if name.Text == baseVariant {
			result.invalid(name, "leave it out: the unit itself is that variant", "a variant can't be named %q", baseVariant)
			continue
		}
		f.unit, f.variant = d.name+"-"+name.Text, name.Text
		overrides := variant.Field("overrides")
		for _, fixed := range []string{"source", "variants"} {
			if field, ok := overrides.Lookup(fixed); ok {
				result.invalid(field, "declare a unit of its own instead", "a variant can't override %s", fixed)
			}
		}
		result.check(name, CheckName("unit", f.unit))
		base.Name, base.Position = Name(f.unit), name.Position
		overrides.Position = d.spec().Position // a field that all variants lack is one fault
		result.units = append(result.units, p.complete(&result.report, *base, f, append(layers, overrides.Without("source", "variants"))...))
	}
	return result
}

// variants returns a unit's list of variants with their names filled. Their
// overrides, where written out, are left for each variant to fill.
func (p *Project) variants(d *document, f filler) exact.Node {
	f.unit = d.name
	list := d.spec().Field("variants")
	if !list.Exists() {
		list = p.Config.defaults.Field(d.kind, "variants")
	}
	if !list.IsList() {
		return f.fill(list)
	}
	list.Children = slices.Clone(list.Children)
	for i, variant := range list.Children {
		if name, ok := variant.Lookup("name"); ok {
			list.Children[i] = variant.With("name", f.fill(name))
			if overrides := variant.Field("overrides"); overrides.IsScalar() {
				list.Children[i] = list.Children[i].With("overrides", f.fill(overrides))
			}
		} else if !variant.IsMap() {
			list.Children[i] = f.fill(variant)
		}
	}
	list.Final = true
	return list
}

// layer fills each of a spec's layers, and lays it over those before.
func layer(f *filler, layers []exact.Node) exact.Node {
	spec := exact.Node{Type: digest.TypeObject}
	for _, over := range layers {
		over = f.fill(over.WithoutNulls())
		if env := over.Field("env"); env.IsMap() {
			over = over.With("env", env.WithoutNulls())
		}
		if approval := over.Field("approval"); approval.Text == "manual" {
			over = over.With("approval", manualApproval(approval))
		}
		if over.IsMap() {
			spec = merge(spec, over)
		}
	}
	return spec
}

// manualApproval returns the map that approval: manual is short for, so that it merges as one.
func manualApproval(short exact.Node) exact.Node {
	bind := exact.Node{Type: digest.TypeString, Text: "desired", Position: short.Position}
	return exact.Node{Type: digest.TypeObject, Position: short.Position}.With("mode", short).With("bind", bind)
}

// merge lays over on under. Maps merge at every depth, but a reference is one
// value, which doesn't mix with a plain map.
func merge(under, over exact.Node) exact.Node {
	if !under.IsMap() || !over.IsMap() || referenceForm(under) != referenceForm(over) {
		return over
	}
	fields := slices.Clone(over.Children)
	for i, field := range fields {
		fields[i] = merge(under.Field(field.Name), field)
	}
	for _, field := range under.Children {
		if _, replaced := over.Lookup(field.Name); !replaced {
			fields = append(fields, field)
		}
	}
	slices.SortFunc(fields, func(a, b exact.Node) int { return strings.Compare(a.Name, b.Name) })
	if over.Children = fields; over.Position.File == "" {
		over.Position = under.Position
	}
	return over
}

// complete gives a unit its spec and governing fields. It reads what it can of a
// faulty spec too, so that all faults are found in one go.
func (p *Project) complete(r *report, u Unit, f filler, layers ...exact.Node) *Unit {
	k := p.kinds[string(u.Kind)]
	spec := layer(&f, layers)
	// An environment need not give values to a unit that doesn't run in it.
	forgiving := f.environment == "" || spec.Field("enabled").IsFalse()
	r.unfilled(spec, forgiving)
	r.unfilled(spec.Field("deletionPolicy"), f.environment == "")
	spec = r.checkShape(k, shape.Document{Root: spec, Name: "spec"}).Without("variants")

	var expressions []digest.Pointer
	u.Spec.References, expressions = r.references(spec, k.ReferenceField)
	for i, reference := range u.Spec.References {
		if string(reference.Environment) == f.environment {
			u.Spec.References[i].Environment = ""
		}
	}
	var credentials []Credentials
	if k.TakesContext && spec.Field("context").IsMap() {
		spec, credentials = p.withContext(r, spec, &f, forgiving)
	}
	u.written = spec
	u.Governing = r.governing(spec, k.Info)
	r.refuseRemote(spec.Field("runner"), k.Info)
	u.Governing.Runner = p.chooseRunner(r, spec.Field("runner"))
	u.Governing.Credentials = slices.Concat(credentials, credentialsOf(spec.Field("env"), ""))
	u.Spec.Outputs, u.Spec.Hooks = outputsOf(spec.Field("outputs")), hooksOf(spec.Field("hooks"))
	u.Spec.ExternalFiles = r.externalFiles(spec.Field("externalFiles"), p.files)
	r.env(&u, spec.Field("env"), p.Config)
	for _, field := range spec.With("env", spec.Field("env").Without("values")).Fields() {
		if slices.Contains(commonFields(), field.Name) {
			r.refuseStateDir(field)
		}
	}
	u.Spec.Fields, u.Spec.StateDirFields = r.withStateDir(spec.Without(commonFields()...))
	if forgiving {
		f.values = exact.Node{}
	}
	r.expressions(&u.Spec, spec, expressions, f.values)
	return &u
}

// checkShape returns the tree as it was checked: with placeholders' values as text where the kind wants that.
func (r *report) checkShape(k *kind, checked shape.Document) exact.Node {
	schema, err := k.schema()
	if err != nil {
		r.add(finding.From(err, finding.Internal)...)
		return checked.Root
	}
	checked.Root = schema.WithText(checked.Root)
	checked.Open = func(n exact.Node) bool { return isUnfilled(n) || isReference(n) }
	r.add(schema.Check(checked)...)
	return checked.Root
}

// withStateDir returns a tree's value with the state folder's placeholder in
// place of its mark, and where that is.
func (r *report) withStateDir(tree exact.Node) (digest.Value, []digest.Pointer) {
	var places []digest.Pointer
	texts := Bindings{}
	tree.Walk(func(path []string, n exact.Node) bool {
		if strings.Contains(n.Text, stateDirMark) {
			at := pointerTo(path)
			places, texts[at] = append(places, at), digest.String(r.stateDirText(n))
		}
		return true
	})
	return texts.Fill(tree.Value()), places
}

func (r *report) stateDirText(n exact.Node) string {
	if strings.Contains(n.Text, stateDirMark) && strings.Contains(n.Text, driver.StateDirPlaceholder) {
		r.check(n, finding.Errorf(CodePlaceholder, "one string holds %s both as a placeholder and as text", driver.StateDirPlaceholder).
			WithHint("leave the spaces out of the one that is text"))
	}
	return strings.ReplaceAll(n.Text, stateDirMark, driver.StateDirPlaceholder)
}
