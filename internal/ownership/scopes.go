package ownership

import (
	"context"
	"slices"

	"nyl/internal/driver"
	"nyl/internal/engine"
	"nyl/internal/finding"
	"nyl/internal/lifecycle"
	"nyl/internal/parallel"
	"nyl/internal/receipt"
	"nyl/internal/unit"
)

// claims returns the scopes of an environment's units, declared and recorded.
// A unit whose fields are as recorded is inspected only if it is about to run.
func claims(ctx context.Context, e *engine.Environment, running unit.Set) []lifecycle.Claim {
	return slices.Concat(parallel.Map(e.Names(), func(name unit.Name) (claims []lifecycle.Claim) {
		claim := func(kind driver.Kind, scope driver.Scope, spec unit.Spec, declared bool) {
			located, written := locate(e, kind, scope, spec), e.Command.Project.Folders.RealScope(scope)
			if claims = append(claims, lifecycle.Claim{Owner: e.ID(name), Scope: located, Declared: declared}); located != written {
				claims = append(claims, lifecycle.Claim{Owner: e.ID(name), Scope: written, Declared: declared, Incomplete: true})
			}
		}
		r, u := e.Ledger.Get(name), e.Declared.Enabled(name)
		recorded := r != nil && r.Sent != nil
		if recorded {
			claim(r.Kind, r.Sent.Scope, r.Sent.Spec, false)
		}
		switch {
		case u == nil:
		case recorded && !running[name] && r.Sent.Spec.Fields.Equal(u.Spec.Fields):
			claim(u.Kind, r.Sent.Scope, u.Spec, true)
		case !e.Declared.Unit(ctx, name).Findings.HasErrors():
			scope, _ := e.Declared.Unit(ctx, name).Inspect()
			claim(u.Kind, scope, u.Spec, true)
		}
		return claims
	})...)
}

// locate returns where a scope is on this machine, once a unit's env.values are counted.
func locate(e *engine.Environment, kind driver.Kind, scope driver.Scope, spec unit.Spec) driver.Scope {
	if len(spec.EnvValues) > 0 && !scope.IsZero() {
		d, _ := e.Command.Engine.Drivers.For(kind)
		if locator, ok := d.(driver.Locator); ok {
			scope = locator.Locate(scope, spec.Fields, spec.EnvValues)
		}
	}
	return e.Command.Project.Folders.RealScope(scope)
}

// GuardScopes refuses a run in which a unit would touch another's native state.
func (n Neighbours) GuardScopes(ctx context.Context, running unit.Set) error {
	all := append(claims(ctx, n.own, running), n.derived...)
	for _, other := range n.others {
		all = append(all, claims(ctx, other, nil)...)
	}
	runs := func(c lifecycle.Claim) bool { return c.Owner.Environment == n.own.Name && running[c.Owner.Unit] }
	var faults finding.List
	for _, conflict := range lifecycle.Conflicts(all) {
		if runs(conflict.First) || runs(conflict.Second) {
			faults = append(faults, conflictFinding(conflict, n.all()))
		}
	}
	return faults.Distinct().Err()
}

func (n Neighbours) all() []*engine.Environment {
	return append([]*engine.Environment{n.own}, n.others...)
}

// Conflicts inspects every unit of some environments, and returns a finding for each native state that two of them have.
func Conflicts(ctx context.Context, environments []*engine.Environment) (faults finding.List) {
	var all []lifecycle.Claim
	for _, e := range environments {
		all = append(all, claims(ctx, e, unit.SetOf(e.Declared.Units.Order))...)
	}
	for _, conflict := range lifecycle.Conflicts(all) {
		faults = append(faults, conflictFinding(conflict, environments))
	}
	return faults
}

func conflictFinding(c lifecycle.Conflict, environments []*engine.Environment) finding.Finding {
	first, second := c.First.Owner, c.Second.Owner
	e := environments[slices.IndexFunc(environments, func(e *engine.Environment) bool { return e.Name == second.Environment })]
	f := finding.Errorf(CodeScopeConflict, "%s and %s have one native state: %s", first, second, c.First.Scope)
	if u := e.Declared.Enabled(second.Unit); u != nil {
		f = f.At(u.Position)
	}
	if remedy := previewRemedy(c, environments); remedy != "" {
		return f.WithHint("%s", remedy)
	}
	if c.First.Declared {
		return f.WithHint("give each its own backend key or workspace; {{ environment.name }} and {{ unit.name }} can stand in it")
	}
	return f.WithHint("if the unit was renamed, run: %s", e.Command.Commands().Move(first, second))
}

// OwnerOfLineage returns another unit that has on record a native state on which a
// unit has no receipt: a failed attempt may have met another's. Secrets and passed-through variables can lead
// two scopes to one state, and only its lineage shows that.
func (n Neighbours) OwnerOfLineage(r *receipt.Record, seen *driver.NativeState) (owner unit.ID, found bool) {
	if n.own == nil || seen == nil || !seen.Exists() || r.Receipt != nil && r.Native != nil && r.Native.Lineage == seen.Lineage {
		return owner, false
	}
	for _, e := range n.all() {
		for name, other := range e.Ledger.All() {
			id := e.ID(name)
			if other.Native != nil && other.Native.Lineage == seen.Lineage && id != n.own.ID(r.Name) && (!found || id.Compare(owner) < 0) {
				owner, found = id, true
			}
		}
	}
	return owner, found
}
