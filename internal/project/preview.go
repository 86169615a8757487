package project

import (
	"context"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/receipt"
	"nyl/internal/source"
	"nyl/internal/unit"
)

// Preview resolves a preview of a declared template, and returns its warnings.
func (p *Project) Preview(ctx context.Context, which unit.Preview) (*Environment, finding.List, error) {
	declared, findings := p.Manifests.Preview(which)
	if findings.HasErrors() {
		return nil, nil, findings.Distinct()
	}
	e := p.EmptyEnvironment(ctx, which.Name())
	e.Units = declared
	return e, findings, nil
}

// ScopeOf works out the native state that a recorded spec and source lead to, whatever scope is recorded beside
// them. It is zero if they don't say. The source must be in the clone.
func (p *Project) ScopeOf(ctx context.Context, d driver.Driver, sent *receipt.Sent) (driver.Scope, error) {
	tree, err := source.AtTree(ctx, p.Repo, sent.Source.Tree)
	code := tree
	if err == nil && sent.Source.Remote != "" {
		code, err = source.AtTree(ctx, p.Repo, sent.Source.Remote)
	}
	if err != nil {
		return driver.Scope{}, err
	}
	// Its findings are about the unit's inputs, which were judged when it was applied.
	scope, _ := d.Inspect(driver.InspectRequest{
		Fields: sent.Spec.Fields, Outputs: sent.Spec.Outputs, Project: driver.Files{FS: tree, Project: sent.Source.Folder}, Source: code,
		Covered: func(string) bool { return true }, Ignored: func(string) bool { return false },
	})
	return scope, nil
}
