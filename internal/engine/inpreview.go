package engine

import (
	"context"

	"nyl/internal/finding"
	"nyl/internal/lifecycle"
	"nyl/internal/project"
	"nyl/internal/receipt"
	"nyl/internal/unit"
)

// This file holds what sets a preview apart from another Environment.

// storeOf returns the store that holds an environment's state.
func (c *Command) storeOf(name unit.EnvironmentName) *receipt.Store {
	if preview := c.Previews.get(name); preview != nil {
		return preview.Store
	}
	return c.Store
}

// resolve returns an environment as the manifests have it, with its warnings.
func (c *Command) resolve(ctx context.Context, name unit.EnvironmentName) (*project.Environment, finding.List, error) {
	if preview := c.Previews.get(name); preview != nil && c.Project.Manifests.IsTemplate(preview.Template) {
		return c.Project.Preview(ctx, preview.Preview)
	}
	return c.Project.Environment(ctx, name)
}

// AllDeclared returns the declared environments and a preview of each template, without their records.
func (c *Command) AllDeclared(ctx context.Context) (all []*Environment, err error) {
	for _, name := range c.Project.Manifests.EnvironmentNames() {
		env, err := c.WithoutRecords(ctx, name)
		if err != nil {
			return nil, err
		}
		all = append(all, env)
	}
	samples, err := c.Previews.Samples(ctx, 1)
	return append(all, samples...), err
}

func (e *Environment) become(preview *Preview) {
	e.Preview, e.Store = preview, preview.Store
	if e.Command.Project.Manifests.IsTemplate(preview.Template) {
		e.Authority = lifecycle.ManifestsCurrent
	}
}

// SecretsName returns the name that stands for the environment in the path of the secrets. Previews share their template's.
func (e *Environment) SecretsName() unit.EnvironmentName {
	if e.Preview != nil {
		return e.Preview.Template
	}
	return e.Name
}

// requireUp keeps any command but nyl preview up from starting a preview, which would then neither expire nor heed max.
func (e *Environment) requireUp() error {
	if p := e.Preview; p == nil || p.Managed || e.Ledger.Header().Preview != nil || len(e.Ledger.All()) > 0 {
		return nil
	}
	return e.Command.Previews.notUp(e.Preview)
}
