package reconcile

import (
	"context"
	"slices"

	"nyl/internal/finding"
	"nyl/internal/lifecycle"
	"nyl/internal/receipt"
	"nyl/internal/unit"
)

// Status says where each selected unit stands, and why. It runs no tool. The
// command is the name to report it under.
func (e *Engine) Status(ctx context.Context, command string, o Options, detailedExitCode bool) *Report {
	return e.inEnvironment(ctx, command, o, func(env *environment) error {
		selected, err := env.survey(ctx)
		if err != nil {
			return err
		}
		for _, name := range selected {
			entry := env.reportOn(name, env.standings[name].Decision)
			env.report.Units[name] = entry
			if detailedExitCode {
				env.report.ExitCode = env.report.ExitCode.worse(exitOfReading(true)(entry))
			}
		}
		env.suggestMoves(ctx)
		return nil
	})
}

// Validate makes every check that needs no tool, for all environments, or for
// the one asked for. It reads local state, but never goes to a remote for it.
func (e *Engine) Validate(ctx context.Context, o Options) *Report {
	return e.inProject(ctx, "validate", o, func(p *project) error {
		if err := p.note(p.manifests.Validate()); err != nil {
			return err
		}
		environments, err := p.environmentsOffline(ctx)
		if err != nil {
			return err
		}
		var findings finding.List
		var claims []lifecycle.Claim
		var units int
		for _, env := range environments {
			findings = append(findings, env.validate(ctx)...)
			claims = append(claims, env.claims(ctx, setOf(env.declared.Order))...)
			units += len(env.declared.Order)
		}
		for _, conflict := range lifecycle.Conflicts(claims) {
			findings = append(findings, conflictFinding(conflict, environments))
		}
		if err := p.note(findings); err != nil {
			return err
		}
		p.report.Sayf("valid: %s in %s", count(units, "unit"), count(len(p.manifests.EnvironmentNames()), "environment"))
		return nil
	})
}

func (p *project) environmentsOffline(ctx context.Context) (environments []*environment, err error) {
	names, open := p.manifests.EnvironmentNames(), p.declare
	if !p.store.Shared() {
		if names, err = p.allEnvironments(ctx); err != nil {
			return nil, err
		}
		open = p.environment
	}
	for _, name := range names {
		env, err := open(ctx, name)
		if err != nil {
			return nil, err
		}
		environments = append(environments, env)
	}
	return environments, nil
}

func (e *environment) validate(ctx context.Context) finding.List {
	return slices.Concat(mapAll(e.declared.Order, func(name unit.Name) finding.List {
		s := e.subject(ctx, name)
		if s.findings.HasErrors() {
			return slices.Concat(s.findings, s.externalFault)
		}
		_, inspected := s.inspect()
		return slices.Concat(s.findings, s.externalFault, inspected)
	})...)
}

// History returns the audit trail, newest first: of one unit, or of all if name is empty.
func (e *Engine) History(ctx context.Context, o Options, name unit.Name, limit int) *Report {
	return e.inEnvironment(ctx, "history", o, func(env *environment) error {
		entries, err := env.store.History(ctx, env.name, name, limit)
		if err == nil && len(entries) == 0 && name != "" {
			err = env.requireKnown(name)
		}
		if err == nil && len(entries) == 0 {
			env.report.Sayf("nothing is recorded yet")
		}
		for _, entry := range entries {
			env.report.History = append(env.report.History, historyEntry(entry))
		}
		return err
	})
}

func historyEntry(e receipt.Entry) HistoryEntry {
	return HistoryEntry{Commit: e.Commit, At: e.At.UTC(), By: e.Who, Units: append([]unit.Name{}, e.Units...), Summary: e.Subject, Details: e.Body}
}

// Names returns the project's declared environments and units, for shell completion.
func (e *Engine) Names(ctx context.Context, o Options) (environments []unit.EnvironmentName, units []unit.Name) {
	e.inProject(ctx, "completion", o, func(p *project) error {
		environments, units = p.manifests.EnvironmentNames(), p.manifests.UnitNames()
		return nil
	})
	return environments, units
}

// Origins returns where the code of each declared unit comes from, in any environment.
func (e *Engine) Origins(ctx context.Context, command string, o Options) (origins map[unit.Name]string, report *Report) {
	report = e.inProject(ctx, command, o, func(p *project) error {
		origins = map[unit.Name]string{}
		for _, name := range p.manifests.UnitNames() {
			origins[name] = ""
		}
		for _, name := range p.manifests.EnvironmentNames() {
			env, err := p.declare(ctx, name)
			if err != nil {
				return err
			}
			for _, units := range []map[unit.Name]*unit.Unit{env.declared.Units, env.declared.Disabled} {
				for _, u := range units {
					d, _ := p.Drivers.For(u.Kind) // the manifests were checked against these drivers
					description, _ := d.Describe(u.Spec.Fields, p.files)
					origins[u.Name] = description.Origin
				}
			}
		}
		return nil
	})
	return origins, report
}
