package native

import "nyl/internal/digest"

// Secrets is the values that a plan marks sensitive.
type Secrets struct {
	// Sensitive holds the old and the new ones.
	Sensitive []digest.Value
	// Released holds those whose mark the plan lifts. Were they secrets still, no
	// output could hold them, and the apply that lifts the mark could never run.
	Released []digest.Value
}

// Secrets gathers the marked values of the variables, the changes, the drift
// and the prior state.
func (p *Plan) Secrets() Secrets {
	var found Secrets
	var former []digest.Value
	addCurrent := func(value digest.Value, _ marked) { found.Sensitive = append(found.Sensitive, value) }
	addFormer := func(value digest.Value, _ marked) { former = append(former, value) }

	for name, declared := range p.Configuration.Root.Variables {
		if declared.Sensitive || declared.Ephemeral {
			found.Sensitive = append(found.Sensitive, p.Variables[name].Value)
		}
	}
	for _, resource := range p.ResourceChanges {
		before, after := resource.Change.before(), resource.Change.after()
		after.eachSecret(marked{}, addCurrent)
		before.eachSecret(after, func(value digest.Value, now marked) {
			if trueLeaves(now.marks).IsZero() && now.value.Equal(value) {
				found.Released = append(found.Released, value)
			}
			former = append(former, value)
		})
	}
	for _, resource := range p.ResourceDrift {
		resource.Change.before().eachSecret(marked{}, addFormer)
		resource.Change.after().eachSecret(marked{}, addFormer)
	}
	p.PriorState.Values.Root.eachSecret(addFormer)
	p.outputSecrets(&found)

	released := map[string]bool{}
	for _, value := range found.Released {
		released[value.String()] = true
	}
	for _, value := range former {
		if len(released) == 0 || !released[value.String()] {
			found.Sensitive = append(found.Sensitive, value)
		}
	}
	return found
}

// MakesSecrets reports whether a sensitive value is unknown until apply, so that
// nothing can mask it before the final state is read.
func (p *Plan) MakesSecrets() bool {
	found := false
	look := func(c change) {
		marked{c.Unknown, c.AfterMarks}.eachSecret(marked{}, func(unknown digest.Value, _ marked) {
			found = found || !trueLeaves(unknown).IsZero()
		})
	}
	for _, resource := range p.ResourceChanges {
		look(resource.Change)
	}
	for _, c := range p.OutputChanges {
		look(c)
	}
	return found
}

func (p *Plan) outputSecrets(found *Secrets) {
	for name, c := range p.OutputChanges {
		declared, exists := p.Configuration.Root.Outputs[name]
		prior := p.PriorState.Values.Outputs[name]
		switch {
		case declared.Sensitive:
			found.Sensitive = append(found.Sensitive, c.Before, c.After, prior.Value)
		case !c.before().sensitive() && !prior.Sensitive:
		case exists:
			found.Released = append(found.Released, c.Before)
		default:
			found.Sensitive = append(found.Sensitive, c.Before, prior.Value)
		}
	}
}

func (m stateModule) eachSecret(visit func(digest.Value, marked)) {
	for _, resource := range m.Resources {
		marked{resource.Values, resource.Marks}.eachSecret(marked{}, visit)
	}
	for _, child := range m.Children {
		child.eachSecret(visit)
	}
}
