package reconcile

import (
	"context"
	"fmt"
	"slices"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/lifecycle"
	"nyl/internal/receipt"
	"nyl/internal/unit"
)

// neighbours returns the project's other environments. One whose manifests are
// at fault is known by its records alone: that is no reason to stop this one.
func (e *environment) neighbours(ctx context.Context) ([]*environment, error) {
	names, err := e.allEnvironments(ctx)
	if err != nil {
		return nil, err
	}
	var others []*environment
	for _, name := range slices.DeleteFunc(names, func(name unit.EnvironmentName) bool { return name == e.name }) {
		other, err := e.environment(ctx, name)
		if err != nil {
			other = &environment{project: e.project, name: name, declared: &unit.Environment{Name: name}}
			if other.ledger, err = e.readLedger(ctx, name); err != nil {
				return nil, err
			}
		}
		others = append(others, other)
	}
	return others, nil
}

// claims returns the scopes of an environment's units, declared and recorded.
// A unit whose fields are as recorded is inspected only if it is about to run.
func (e *environment) claims(ctx context.Context, running map[unit.Name]bool) []lifecycle.Claim {
	return slices.Concat(mapAll(e.names(), func(name unit.Name) (claims []lifecycle.Claim) {
		claim := func(scope driver.Scope, declared bool) {
			claims = append(claims, lifecycle.Claim{Owner: lifecycle.Owner{Environment: e.name, Unit: name}, Scope: e.realScope(scope), Declared: declared})
		}
		r, u := e.ledger.get(name), e.declared.Units[name]
		recorded := r != nil && r.Sent != nil
		if recorded {
			claim(r.Sent.Scope, false)
		}
		switch {
		case u == nil:
		case recorded && !running[name] && r.Sent.Spec.Fields.Equal(u.Spec.Fields):
			claim(r.Sent.Scope, true)
		case !e.subject(ctx, name).findings.HasErrors():
			scope, _ := e.subject(ctx, name).inspect()
			claim(scope, true)
		}
		return claims
	})...)
}

// guardScopes refuses a run in which a unit would touch another's native state.
func (e *environment) guardScopes(ctx context.Context, others []*environment, running map[unit.Name]bool) error {
	claims := e.claims(ctx, running)
	for _, other := range others {
		claims = append(claims, other.claims(ctx, nil)...)
	}
	var faults finding.List
	for _, conflict := range lifecycle.Conflicts(claims) {
		if slices.ContainsFunc([]lifecycle.Claim{conflict.First, conflict.Second}, func(c lifecycle.Claim) bool {
			return c.Environment == e.name && running[c.Unit]
		}) {
			faults = append(faults, conflictFinding(conflict, append(others, e)))
		}
	}
	return faults.Err()
}

func conflictFinding(c lifecycle.Conflict, environments []*environment) finding.Finding {
	environmentOf := func(claim lifecycle.Claim) *environment {
		return environments[slices.IndexFunc(environments, func(e *environment) bool { return e.name == claim.Environment })]
	}
	f := finding.Errorf(CodeScopeConflict, "%s and %s have one native state: %s", c.First.Owner, c.Second.Owner, c.First.Scope)
	if u := environmentOf(c.Second).declared.Units[c.Second.Unit]; u != nil {
		f = f.At(u.Position)
	}
	if c.First.Declared {
		return f.WithHint("give each its own backend key or workspace; {{ environment.name }} and {{ unit.name }} can stand in it")
	}
	move := environmentOf(c.First).command("state", "mv", string(c.First.Unit), string(c.Second.Unit))
	if c.First.Environment != c.Second.Environment {
		move = move.with("--to-environment", string(c.Second.Environment))
	}
	return f.WithHint("if the unit was renamed, run: %s", move)
}

// findRenames pairs this environment's new units with leaving ones that have
// the same code. All units of an environment that is no longer declared are leaving.
func (e *environment) findRenames(ctx context.Context, others []*environment) map[unit.Name]lifecycle.Owner {
	arriving, leaving := map[lifecycle.Owner]lifecycle.Lineage{}, map[lifecycle.Owner]*receipt.Record{}
	for _, name := range e.names() {
		owner, r := lifecycle.Owner{Environment: e.name, Unit: name}, e.ledger.get(name)
		if s := e.subject(ctx, name); s == nil {
			leaving[owner] = r
		} else if r == nil || r.Sent == nil {
			arriving[owner] = lifecycle.Lineage{Kind: s.Unit.Kind, Origin: s.description.Origin}
		}
	}
	for _, other := range others {
		if other.stateOnly {
			for name, r := range other.ledger.all() {
				leaving[lifecycle.Owner{Environment: other.name, Unit: name}] = r
			}
		}
	}
	renames := map[unit.Name]lifecycle.Owner{}
	for owner, counterpart := range lifecycle.Renames(arriving, leaving) {
		if owner.Environment == e.name {
			renames[owner.Unit] = counterpart
		}
	}
	return renames
}

// suggestMoves points a leaving unit that may have been renamed to state mv, rather than to its teardown.
func (e *environment) suggestMoves(ctx context.Context) {
	for name, renamed := range e.findRenames(ctx, nil) {
		if entry := e.report.Units[name]; entry != nil && entry.State == lifecycle.StatePendingTeardown {
			entry.Reasons = append(entry.Reasons, fmt.Sprintf("the new unit %s has its kind and source; if that is no rename, run: %s", renamed.Unit, entry.Next))
			entry.Next = e.command("state", "mv", string(name), string(renamed.Unit)).String()
		}
	}
}

// readersIn returns, for each unit of this environment, the units of others that
// read it, by their manifests or by their records.
func (e *environment) readersIn(others []*environment) map[unit.Name][]string {
	readers := map[unit.Name][]string{}
	for _, other := range others {
		for _, name := range other.names() {
			var references []unit.Reference
			if u := other.declared.Units[name]; u != nil {
				references = u.Spec.References
			}
			if r := other.ledger.get(name); r != nil && r.Sent != nil {
				references = slices.Concat(references, r.Sent.Spec.References)
			}
			reader := lifecycle.Owner{Environment: other.name, Unit: name}.String()
			for _, reference := range references {
				if reference.Environment == e.name && !slices.Contains(readers[reference.Unit], reader) {
					readers[reference.Unit] = append(readers[reference.Unit], reader)
				}
			}
		}
	}
	return readers
}
