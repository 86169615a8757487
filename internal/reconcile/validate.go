package reconcile

import (
	"context"
	"slices"

	"nyl/internal/finding"
	"nyl/internal/lifecycle"
	"nyl/internal/unit"
)

// Validate makes every check that needs no tool, for all environments.
// It reads local state, but never goes to a remote for it.
func (e *Engine) Validate(ctx context.Context, o Options) *Report {
	return e.inProject(ctx, "validate", o, func(p *project) error {
		if err := p.note(p.manifests.Validate()); err != nil {
			return err
		}
		if asked, known := o.Environment, p.manifests.EnvironmentNames(); asked != "" && !slices.Contains(known, asked) {
			return unknownEnvironment(asked, known)
		}
		environments, err := p.environmentsOffline(ctx)
		if err != nil {
			return err
		}
		var findings finding.List
		var claims []lifecycle.Claim
		var units int
		for _, env := range environments {
			findings = slices.Concat(findings, env.checkSelector(), env.validate(ctx))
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
