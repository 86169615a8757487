package unit

import (
	"maps"
	"slices"
	"strconv"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/unit/exact"
	"nyl/internal/unit/shape"
)

const referenceKey = "fromUnit"

func isReference(n exact.Node) bool {
	_, ok := n.Lookup(referenceKey)
	return ok
}

// references returns a spec's well-formed references. They may stand inside the
// given field alone; with none given, nowhere.
func (r *report) references(spec exact.Node, field string) []Reference {
	var found []Reference
	spec.Walk(func(path []string, n exact.Node) bool {
		switch {
		case !isReference(n):
			r.misspeltReference(n)
			return true
		case field == "":
			r.check(n.Field(referenceKey), finding.Errorf(CodeReference, "fromUnit can't stand in this document").
				WithHint("put it in the spec of the unit that needs the value"))
		case len(path) < 2 || path[0] != field:
			r.check(n.Field(referenceKey), finding.Errorf(CodeReference, "fromUnit can't stand here").
				WithHint("a reference is a value inside spec.%s, at any depth", field))
		default:
			if reference, ok := r.reference(n); ok {
				reference.At = pointerTo(path)
				found = append(found, reference)
			}
		}
		return false
	})
	return found
}

// misspeltReference keeps a map such as {fromunit: {unit: …}} from reaching a tool as data.
func (r *report) misspeltReference(n exact.Node) {
	if fields := n.Fields(); len(fields) == 1 && fields[0].Field("unit").Exists() && near(fields[0].Name, referenceKey, 2) {
		r.check(fields[0], finding.Errorf(CodeReference, "unknown field %q", fields[0].Name).WithHint("did you mean %q?", referenceKey))
	}
}

func (r *report) reference(n exact.Node) (Reference, bool) {
	faults := referenceSchema().Check(shape.Document{Root: n, Name: n.Name, Open: isUnfilled})
	r.add(faults...)
	from := n.Field(referenceKey)
	if faults != nil || isUnfilled(from) || slices.ContainsFunc(from.Children, isUnfilled) {
		return Reference{}, false
	}
	r.refuseStateDir(from)
	pointer, err := digest.ParsePointer(from.Field("pointer").Text)
	if err != nil {
		r.check(from.Field("pointer"), finding.Errorf(CodeReference, "%v", err).WithHint("write a path such as /subnets/0/id"))
	}
	return Reference{
		Environment: EnvironmentName(from.Field("environment").Text), Unit: Name(from.Field("unit").Text),
		Output: from.Field("output").Text, Artifact: from.Field("artifact").Text, Pointer: pointer,
	}, err == nil
}

// checkEdges reports the references and dependencies of a unit that lead nowhere.
func (p *Project) checkEdges(r *report, e *declaration, u *Unit) {
	for i, dependency := range u.Governing.DependsOn {
		if at := nameIn(u.written.Nearest(digest.Pointer("/dependsOn/"+strconv.Itoa(i))), "unit"); at.IsScalar() && !isUnfilled(at) {
			p.producer(r, e, dependency.Unit, at)
		}
	}
	for _, reference := range u.Spec.References {
		from, home := u.written.Nearest(reference.At).Field(referenceKey), e
		if reference.Environment != "" {
			other, ok := p.environments[reference.Environment]
			if !ok {
				if !p.incomplete {
					r.check(from.Field("environment"), p.unknownEnvironment(reference.Environment))
				}
				continue
			}
			home = other.declared()
		}
		if producer := p.producer(r, home, reference.Unit, from.Field("unit")); producer != nil {
			p.checkPublished(r, producer, reference, from)
		}
	}
}

// producer returns an enabled unit of the environment, or reports why there is none.
func (p *Project) producer(r *report, e *declaration, name Name, at exact.Node) *Unit {
	switch u := e.Units[name]; {
	case u != nil:
		return u
	case e.Disabled[name] != nil:
		r.check(at, finding.Errorf(CodeReference, "unit %q is disabled", name).
			WithHint("enable it in environment %q, or disable what needs it too", e.Name))
	case p.units[string(name)] != nil:
		r.check(at, finding.Errorf(CodeReference, "unit %q is not selected by environment %q", name, e.Name).
			WithHint("give it the labels of the environment's unitSelector, or read it with fromUnit.environment"))
	case !p.incomplete:
		r.check(at, finding.Errorf(CodeReference, "unknown unit %q", name).WithHint("%s", suggestUnit(r, e, name)))
	}
	return nil
}

// suggestUnit compares a name with every unit's, so it stops once the faults are
// more than anyone would read.
func suggestUnit(r *report, e *declaration, name Name) string {
	const mostSuggestions = 100
	if len(r.faults) > mostSuggestions {
		return "declare it, or correct the name"
	}
	return finding.Suggest(name, slices.Sorted(maps.Keys(e.Units)))
}

func (p *Project) checkPublished(r *report, producer *Unit, reference Reference, from exact.Node) {
	artifacts := p.kinds[string(producer.Kind)].Artifacts
	switch output, declared := producer.Spec.Outputs[reference.Output]; {
	case reference.Artifact != "":
		if !slices.Contains(artifacts, reference.Artifact) {
			r.check(from.Field("artifact"), finding.Errorf(CodeReference, "unit %q has no artifact %q", producer.Name, reference.Artifact).
				WithHint("%s", finding.Suggest(reference.Artifact, artifacts)))
		}
	case !declared:
		r.check(from.Field("output"), finding.Errorf(CodeReference, "unit %q declares no output %q", producer.Name, reference.Output).
			WithHint("add it to that unit's spec.outputs; %s", finding.Suggest(reference.Output, producer.Spec.Outputs.Names())))
	case output.Sensitive:
		r.check(from.Field("output"), finding.Errorf(CodeReference, "output %q of unit %q is sensitive, so it is never recorded", reference.Output, producer.Name).
			WithHint("keep the value in a secret store, and give it through env.secrets"))
	case reference.Pointer != "" && output.Type != driver.OutputObject && output.Type != driver.OutputArray:
		r.check(from.Field("pointer"), finding.Errorf(CodeReference, "output %q of unit %q is of type %s, which has no parts", reference.Output, producer.Name, output.Type).
			WithHint("remove the pointer"))
	}
}
