// Package ownership makes sure that a native state has one unit. It looks across
// all environments for units that share a state, for renames, and for readers.
package ownership

import (
	"cmp"
	"context"
	"slices"

	"nyl/internal/driver"
	"nyl/internal/engine"
	"nyl/internal/finding"
	"nyl/internal/lifecycle"
	"nyl/internal/unit"
)

// Neighbours is what a run must know of the units around its own. The zero value knows none.
type Neighbours struct {
	own    *engine.Environment
	others []*engine.Environment
	// derived holds further claims of a preview's units.
	derived []lifecycle.Claim
	// Renames maps each unit of the run's environment that may be a renamed one, old or new, to its counterpart.
	Renames map[unit.Name]unit.ID
	// Readers holds, for each unit, the units of other environments that read it.
	Readers map[unit.Name][]unit.ID
}

// Load reads as much of the project's other environments as some units need before they are applied or torn down.
func Load(ctx context.Context, own *engine.Environment, applies, teardowns []unit.Name) (Neighbours, error) {
	if own.Preview != nil {
		return aroundPreview(ctx, own, applies, teardowns)
	}
	c, n := own.Command, Neighbours{own: own}
	names, err := c.AllEnvironments(ctx)
	if err != nil {
		return n, err
	}
	depth := depthFor(ctx, own, applies, teardowns)
	for _, name := range names {
		// An environment that has left may be this one under its old name, so its records always count.
		if name == own.Name || depth == nothing && c.Project.Declares(name) {
			continue
		}
		other, err := load(ctx, c, name, depth)
		if err != nil {
			return n, err
		}
		n.others = append(n.others, other)
	}
	n.Renames, n.Readers = Renames(ctx, own, n.others), readers(own, n.others)
	return n, nil
}

// depth is how much of the other environments a run must know.
type depth int

const (
	// nothing serves units that have no native state.
	nothing depth = iota
	// records serves units that keep the state which they have on record. Another
	// unit that is only declared with that state is refused when it comes to run.
	records
	everything
)

func depthFor(ctx context.Context, e *engine.Environment, applies, teardowns []unit.Name) depth {
	if len(teardowns) > 0 {
		return everything
	}
	needed := nothing
	for _, name := range applies {
		u, r := e.Declared.Unit(ctx, name), e.Ledger.Get(name)
		switch scope, _ := u.Inspect(); {
		case scope.IsZero() && (r == nil || r.Sent == nil || r.Sent.Scope.IsZero()):
		case r != nil && r.Sent != nil && locate(e, r.Kind, r.Sent.Scope, r.Sent.Spec) == locate(e, u.Desired.Unit.Kind, scope, u.Desired.Unit.Spec):
			needed = records
		default:
			return everything
		}
	}
	return needed
}

// load knows an environment whose manifests are at fault by its records alone: that is no reason to stop this one.
func load(ctx context.Context, c *engine.Command, name unit.EnvironmentName, depth depth) (*engine.Environment, error) {
	if depth == everything {
		if e, err := c.Environment(ctx, name); err == nil {
			return e, nil
		}
	}
	return c.WithoutManifests(ctx, name)
}

// readers returns, for each unit of an environment, the units of others that
// read it, by their manifests or by their records.
func readers(e *engine.Environment, others []*engine.Environment) map[unit.Name][]unit.ID {
	readers := map[unit.Name][]unit.ID{}
	for _, other := range others {
		for _, name := range other.Names() {
			reader := other.ID(name)
			for _, reference := range referencesOf(other, name) {
				if reference.Environment == e.Name && !slices.Contains(readers[reference.Unit], reader) {
					readers[reference.Unit] = append(readers[reference.Unit], reader)
				}
			}
		}
	}
	return readers
}

// SensitiveReads returns those of a unit's sensitive outputs that other units read, as far as they are known.
func (n Neighbours) SensitiveReads(own *engine.Environment, producer unit.Name, declared driver.Outputs) (outputs []string) {
	if !slices.ContainsFunc(declared.Names(), func(name string) bool { return declared[name].Sensitive }) {
		return nil
	}
	for _, env := range append(slices.Clip(n.others), own) {
		for _, name := range env.Names() {
			for _, reference := range referencesOf(env, name) {
				if reference.Sensitive && reference.Unit == producer && cmp.Or(reference.Environment, env.Name) == own.Name {
					outputs = append(outputs, reference.Output)
				}
			}
		}
	}
	return outputs
}

// Stranded returns a fault for each leaving unit whose teardown needs a sensitive output that its
// producer no longer declares. No record holds that value, so it would be gone with the producer's apply.
func Stranded(env *engine.Environment, producer *unit.Unit) (faults finding.List) {
	before := env.Ledger.Get(producer.Name)
	if before == nil || before.Sent == nil {
		return nil
	}
	for _, output := range before.Sent.Spec.Outputs.Names() {
		if _, stays := producer.Spec.Outputs[output]; stays || !before.Sent.Spec.Outputs[output].Sensitive {
			continue
		}
		reads := func(r unit.Reference) bool {
			return r.Unit == producer.Name && r.Output == output && cmp.Or(r.Environment, env.Name) == env.Name
		}
		for _, name := range env.Names() {
			if env.Declared.Enabled(name) == nil && !env.Governing(name).Retain && slices.ContainsFunc(referencesOf(env, name), reads) {
				faults = append(faults, finding.Errorf(engine.CodeValueMissing, "%s no longer declares the sensitive output %q, which the teardown of %s needs", producer.Name, output, name).
					WithHint("keep the output until then, or first run: %s", env.Line("reconcile").Unit(name).With("--allow-teardown")).InField("/outputs"))
			}
		}
	}
	return producer.Locate(faults)
}

// referencesOf returns a unit's references, by its manifest and by its record.
func referencesOf(env *engine.Environment, name unit.Name) (references []unit.Reference) {
	if u := env.Declared.Enabled(name); u != nil {
		references = u.Spec.References
	}
	if r := env.Ledger.Get(name); r != nil && r.Sent != nil {
		references = slices.Concat(references, r.Sent.Spec.References)
	}
	return references
}
