package reconcile

import (
	"context"
	"fmt"
	"slices"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/lifecycle"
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
		claim := func(kind driver.Kind, scope driver.Scope, spec unit.Spec, declared bool) {
			d, _ := e.Drivers.For(kind)
			if locator, ok := d.(driver.Locator); ok && !scope.IsZero() {
				scope = locator.Locate(scope, spec.Fields, spec.EnvValues)
			}
			claims = append(claims, lifecycle.Claim{Owner: lifecycle.Owner{Environment: e.name, Unit: name}, Scope: e.realScope(scope), Declared: declared})
		}
		r, u := e.ledger.get(name), e.declared.Units[name]
		recorded := r != nil && r.Sent != nil
		if recorded {
			claim(r.Kind, r.Sent.Scope, r.Sent.Spec, false)
		}
		switch {
		case u == nil:
		case recorded && !running[name] && r.Sent.Spec.Fields.Equal(u.Spec.Fields):
			claim(u.Kind, r.Sent.Scope, u.Spec, true)
		case !e.subject(ctx, name).findings.HasErrors():
			scope, _ := e.subject(ctx, name).inspect()
			claim(u.Kind, scope, u.Spec, true)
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
	return f.WithHint("if the unit was renamed, run: %s", environments[0].moveCommand(c.First.Owner, c.Second.Owner))
}

// findRenames pairs this environment's new units with leaving ones that have
// the same code. All units of an environment that is no longer declared are leaving.
func (e *environment) findRenames(ctx context.Context, others []*environment) map[unit.Name]lifecycle.Owner {
	arriving, leaving := map[lifecycle.Owner]lifecycle.Code{}, map[lifecycle.Owner]lifecycle.Code{}
	for _, env := range append([]*environment{e}, others...) {
		for name, r := range env.ledger.all() {
			if r.Sent != nil && !r.Retained && (env.stateOnly || env == e && e.declared.Units[name] == nil) {
				leaving[lifecycle.Owner{Environment: env.name, Unit: name}] = lifecycle.RecordedCode(r)
			}
		}
	}
	if len(leaving) == 0 {
		return nil
	}
	var staying []lifecycle.Code
	for _, name := range e.declared.Order {
		if s, r := e.subject(ctx, name), e.ledger.get(name); r == nil || r.Sent == nil {
			arriving[lifecycle.Owner{Environment: e.name, Unit: name}] = lifecycle.CodeOf(s.Unit.Kind, s.description.Origin, s.Parts(nil))
		} else {
			staying = append(staying, lifecycle.RecordedCode(r))
		}
	}
	renames := map[unit.Name]lifecycle.Owner{}
	for owner, counterpart := range lifecycle.Renames(arriving, leaving, staying) {
		if owner.Environment == e.name {
			renames[owner.Unit] = counterpart
		}
	}
	return renames
}

// sharedLineage says which other unit has on record a native state that a unit
// meets for the first time. Secrets and passed-through variables can lead two
// scopes to one state, and only its lineage shows that.
func (r *run) sharedLineage(j *job, seen *driver.NativeState) string {
	if own := j.record.Native; seen == nil || !seen.Exists() || own != nil && own.Lineage == seen.Lineage {
		return ""
	}
	for _, env := range append([]*environment{r.environment}, r.others...) {
		records := env.ledger.all()
		for _, name := range sortedKeys(records) {
			if native := records[name].Native; native != nil && native.Lineage == seen.Lineage && (env != r.environment || name != j.name()) {
				return fmt.Sprintf("its native state has the lineage that %s has on record, so the two may share one state",
					lifecycle.Owner{Environment: env.name, Unit: name})
			}
		}
	}
	return ""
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
