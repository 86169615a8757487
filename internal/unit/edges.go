package unit

import (
	"maps"
	"slices"
	"strconv"

	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/unit/exact"
)

// checkEdges reports the references and dependencies of a unit that lead nowhere.
// It returns the unit, or a copy that knows which of its references are sensitive.
func (p *Project) checkEdges(r *report, e *declaration, u *Unit) *Unit {
	for i, dependency := range u.Governing.DependsOn {
		if at := nameIn(u.written.Nearest(digest.Pointer("/dependsOn/"+strconv.Itoa(i))), "unit"); at.IsScalar() && !isUnfilled(at) {
			p.producer(r, e, dependency.Unit, at)
		}
	}
	linked := u
	for i, reference := range u.Spec.References {
		from, home := writtenReference{u.written.Nearest(reference.At)}, e
		if reference.Environment != "" {
			other, ok := p.environments[reference.Environment]
			if !ok {
				if !p.incomplete {
					r.check(from.field("environment"), p.unknownEnvironment(reference.Environment))
				}
				continue
			}
			home = other.declared()
		}
		producer := p.producer(r, home, reference.Unit, from.field("unit"))
		if producer == nil {
			continue
		}
		p.checkPublished(r, producer, reference, from)
		if producer.Spec.Outputs[reference.Output].Sensitive {
			p.checkSensitive(r, u, producer, reference, from)
			if linked == u { // other environments may be reading the unit as it was declared
				linked = new(*u)
				linked.Spec.References = slices.Clone(u.Spec.References)
			}
			linked.Spec.References[i].Sensitive = true
		}
	}
	return linked
}

// writtenReference is the map that holds a fromUnit or a fromExpression.
type writtenReference struct{ node exact.Node }

func (w writtenReference) isExpression() bool { return referenceForm(w.node) == expressionKey }

// field returns where a part of the reference is written.
func (w writtenReference) field(name string) exact.Node {
	if w.isExpression() {
		return w.node.Field(expressionKey)
	}
	return w.node.Field(referenceKey, name)
}

// checkSensitive refuses a sensitive output that can't be had, or that would not stay secret.
func (p *Project) checkSensitive(r *report, consumer, producer *Unit, reference Reference, from writtenReference) {
	refuse := func(why, hint string) {
		r.check(from.field("output"), finding.Errorf(CodeReference, "output %q of unit %q is sensitive, %s", reference.Output, producer.Name, why).WithHint("%s", hint))
	}
	const useStore = "keep the value in a secret store, and give it through env.secrets"
	switch {
	case from.isExpression():
		refuse("and an expression's result is recorded", "pass it with fromUnit into a variable of its own, and compute with it in the module")
	case !p.kinds[string(producer.Kind)].StoresOutputs:
		refuse("so it is never recorded, and kind "+string(producer.Kind)+" has no state that holds it", useStore)
	case !p.kinds[string(consumer.Kind)].TakesSecrets:
		refuse("and kind "+string(consumer.Kind)+" would not keep it secret", useStore)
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

func (p *Project) checkPublished(r *report, producer *Unit, reference Reference, from writtenReference) {
	artifacts := p.kinds[string(producer.Kind)].Artifacts
	switch output, declared := producer.Spec.Outputs[reference.Output]; {
	case reference.Artifact != "":
		if !slices.Contains(artifacts, reference.Artifact) {
			r.check(from.field("artifact"), finding.Errorf(CodeReference, "unit %q has no artifact %q", producer.Name, reference.Artifact).
				WithHint("%s", finding.Suggest(reference.Artifact, artifacts)))
		}
	case !declared:
		r.check(from.field("output"), finding.Errorf(CodeReference, "unit %q declares no output %q", producer.Name, reference.Output).
			WithHint("add it to that unit's spec.outputs; %s", finding.Suggest(reference.Output, producer.Spec.Outputs.Names())))
	case reference.Pointer != "" && !slices.Contains([]driver.OutputType{driver.OutputObject, driver.OutputArray, driver.OutputAny}, output.Type):
		r.check(from.field("pointer"), finding.Errorf(CodeReference, "output %q of unit %q is of type %s, which has no parts", reference.Output, producer.Name, output.Type).
			WithHint("remove the pointer"))
	}
}
