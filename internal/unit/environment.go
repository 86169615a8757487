package unit

import (
	"maps"
	"slices"
	"sync"

	"nyl/internal/digest"
	"nyl/internal/finding"
	"nyl/internal/parallel"
	"nyl/internal/unit/exact"
	"nyl/internal/unit/shape"
)

// Environment is the units that one environment selects.
type Environment struct {
	Name  EnvironmentName
	Rules Rules
	Units map[Name]*Unit
	// Order has producers before their consumers, and ties by name.
	Order []Name
	// Disabled is the selected units with enabled: false. Their specs may hold
	// placeholders that the environment has no value for.
	Disabled map[Name]*Unit
	// UnknownLabels holds a warning for each label of unitSelector that no unit has.
	UnknownLabels map[string]finding.Finding

	// values fills the placeholders of Runners.
	values exact.Node
}

// lazyEnvironment is resolved in two steps. The first looks at no other
// environment, so that environments may read each other's units.
type lazyEnvironment struct {
	// document has no position if the environment is only implied.
	document *document
	declared func() *declaration
	linked   func() (*Environment, finding.List)
}

// declaration is an environment whose edges have not been checked yet.
type declaration struct {
	Environment
	report
	selected []*document
}

func (p *Project) newEnvironment(d *document) *lazyEnvironment {
	declared := sync.OnceValue(func() *declaration { return p.declare(d) })
	return &lazyEnvironment{
		document: d,
		declared: declared,
		linked:   sync.OnceValues(func() (*Environment, finding.List) { return p.link(declared()) }),
	}
}

// Environment resolves an environment, once. With any error it returns none.
func (p *Project) Environment(name EnvironmentName) (*Environment, finding.List) {
	environment, ok := p.environments[name]
	if !ok {
		return nil, finding.List{p.unknownEnvironment(name)}
	}
	resolved, faults := environment.linked()
	return resolved, slices.Clone(faults)
}

func (p *Project) unknownEnvironment(name EnvironmentName) finding.Finding {
	if fault, found := p.unreadablePreview(name); found {
		return fault
	}
	return finding.Errorf(CodeEnvironment, "unknown environment %q", name).WithHint("%s", finding.SuggestCautiously(name, p.EnvironmentNames()))
}

// Validate returns the faults of all environments, and those that can be told
// without one in the documents that none of them uses. Each is named once.
func (p *Project) Validate() finding.List {
	var r report
	unselected := maps.Clone(p.units)
	for _, name := range p.EnvironmentNames() {
		_, faults := p.Environment(name)
		r.add(faults...)
		for _, d := range p.environments[name].declared().selected {
			delete(unselected, d.name)
		}
	}
	for _, name := range p.TemplateNames() {
		faults, selected := p.validateTemplate(name)
		r.add(faults...)
		for _, d := range selected {
			delete(unselected, d.name)
		}
	}
	for _, d := range unselected {
		r.add(p.resolve(d, filler{}, exact.Node{}).faults...)
	}
	for _, d := range p.providerConfigs {
		r.providerConfig(d, new(filler), true)
	}
	for _, d := range p.runners {
		r.runner(d, filler{}, true)
	}
	return consolidate(r.faults)
}

func (p *Project) declare(d *document) *declaration {
	e := &declaration{Environment: Environment{Name: EnvironmentName(d.name), Units: map[Name]*Unit{}, Disabled: map[Name]*Unit{}}}
	f := filler{environment: d.name}
	spec := e.readSpec(d.spec(), &f)
	e.values = f.values
	p.chooseRunner(&e.report, spec.Field("runner"))
	wanted := textsByName(spec.Field("unitSelector", "matchLabels"))
	e.UnknownLabels = p.unknownLabels(wanted, spec.Field("unitSelector", "matchLabels"))
	count := 0
	for _, name := range slices.Sorted(maps.Keys(p.units)) {
		if u := p.units[name]; hasLabels(u.labels, wanted) {
			e.selected = append(e.selected, u)
			count += 1 + len(p.variants(u, f).Items())
		}
	}
	if count > maxUnits {
		e.add(finding.Errorf(exact.CodeLimit, "environment %q has %d units, more than the limit of %d", d.name, count, maxUnits).
			WithHint("split it into several environments or projects").At(d.position))
		return e
	}
	for _, family := range parallel.Map(e.selected, func(u *document) family { return p.resolve(u, f, spec.Field("runner")) }) {
		e.add(family.faults...)
		for _, u := range family.units {
			e.admit(u)
		}
	}
	p.checkRunners(e, f)
	return e
}

// readSpec fills and checks an Environment's own spec, and gives f its values.
func (e *declaration) readSpec(spec exact.Node, f *filler) exact.Node {
	values := final(f.fill(spec.Field("values")))
	if f.values = values; !values.IsMap() {
		f.values = exact.Node{Type: digest.TypeObject}
	}
	spec = f.fill(spec.With("values", values).WithoutNulls())
	e.unfilled(spec, false)
	e.refuseStateDir(spec.Without("values"))
	e.references(spec, "")
	e.add(environmentSchema().Check(shape.Document{Root: spec, Name: "spec", Open: isUnfilled})...)
	e.Rules = Rules{
		Policy:        policyOf(spec.Field("policy")),
		Checks:        e.checks(spec.Field("checks")),
		ProtectedRefs: spec.Field("protectedRefs").Texts(),
		Promotion:     e.promotion(spec.Field("promotion")),
		Review:        e.review(spec.Field("review")),
	}
	return spec
}

func (p *Project) unknownLabels(wanted map[string]string, written exact.Node) map[string]finding.Finding {
	if len(wanted) == 0 {
		return nil
	}
	known, unknown := map[string]string{}, map[string]finding.Finding{}
	for _, u := range p.units {
		maps.Copy(known, u.labels)
	}
	for label := range wanted {
		if _, ok := known[label]; !ok {
			unknown[label] = finding.Warnf(CodeSelector, "unitSelector asks for the label %q, which no unit has", label).
				WithHint("%s", finding.Suggest(label, slices.Sorted(maps.Keys(known)))).At(written.Field(label).Position)
		}
	}
	return unknown
}

func hasLabels(labels, wanted map[string]string) bool {
	for name, value := range wanted {
		if has, ok := labels[name]; !ok || has != value {
			return false
		}
	}
	return true
}

func (e *declaration) admit(u *Unit) {
	switch first := e.find(u.Name); {
	case first != nil:
		e.add(duplicate("unit", string(u.Name), first.Position, u.Position))
	case u.written.Field("enabled").IsFalse():
		e.Disabled[u.Name] = u
	default:
		e.Units[u.Name] = u
	}
}

func (e *Environment) find(name Name) *Unit {
	if u, ok := e.Units[name]; ok {
		return u
	}
	return e.Disabled[name]
}
