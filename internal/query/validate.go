package query

import (
	"context"
	"slices"

	"nyl/internal/engine"
	"nyl/internal/finding"
	"nyl/internal/ownership"
	"nyl/internal/parallel"
	"nyl/internal/report"
	"nyl/internal/unit"
	"nyl/internal/words"
)

// Validate makes every check that needs no tool, for all environments.
// It reads local state, but never goes to a remote for it.
func Validate(ctx context.Context, e *engine.Engine, o engine.Options) *report.Report {
	o.Offline = true
	return e.InProject(ctx, "validate", o, func(c *engine.Command) error {
		if err := c.Report.Note(c.Project.Manifests.Validate()); err != nil {
			return err
		}
		_, isPreview := c.Project.Manifests.PreviewNamed(o.Environment)
		known := slices.Concat(c.Project.Manifests.EnvironmentNames(), c.Project.Manifests.TemplateNames())
		if asked := o.Environment; asked != "" && !isPreview && !slices.Contains(known, asked) {
			return engine.UnknownEnvironment(asked, known)
		}
		environments, err := environmentsOffline(ctx, c)
		if err != nil {
			return err
		}
		samples, findings, err := checkTemplates(ctx, c)
		if err != nil {
			return err
		}
		var units int
		for _, env := range environments {
			findings = slices.Concat(findings, env.Survey.CheckSelector(), checkUnits(ctx, env))
			units += len(env.Declared.Units.Order)
		}
		findings = append(findings, ownership.Conflicts(ctx, append(environments, samples...))...)
		if err := c.Report.Note(findings); err != nil {
			return err
		}
		c.Report.Sayf("valid: %s in %s", words.Count(units, "unit"), words.Count(len(c.Project.Manifests.EnvironmentNames()), "environment"))
		for pair := range slices.Chunk(samples, 2) {
			c.Report.Sayf("valid: %s in each preview of %s", words.Count(len(pair[0].Declared.Units.Order), "unit"), pair[0].Preview.Template)
		}
		return nil
	})
}

func environmentsOffline(ctx context.Context, c *engine.Command) (environments []*engine.Environment, err error) {
	names, open := c.Project.Manifests.EnvironmentNames(), c.WithoutRecords
	if !c.Store.Shared() {
		if names, err = c.AllEnvironments(ctx); err != nil {
			return nil, err
		}
		open = c.Environment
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

func checkUnits(ctx context.Context, e *engine.Environment) finding.List {
	return slices.Concat(parallel.Map(e.Declared.Units.Order, func(name unit.Name) finding.List {
		s := e.Declared.Unit(ctx, name)
		if s.Findings.HasErrors() {
			return slices.Concat(s.Findings, s.ExternalFindings)
		}
		_, inspected := s.Inspect()
		return slices.Concat(s.Findings, s.ExternalFindings, inspected)
	})...)
}
