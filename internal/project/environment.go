package project

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"nyl/internal/finding"
	"nyl/internal/parallel"
	"nyl/internal/receipt"
	"nyl/internal/source"
	"nyl/internal/unit"
)

// Environment is an environment as the manifests have it.
type Environment struct {
	Name unit.EnvironmentName
	// Units has none if the environment is not declared.
	Units *unit.Environment

	project   *Project
	described parallel.Memo[unit.Name, *Unit]
	dirty     func() []string
	snapshot  func() (source.Snapshot, error)
}

// Environment resolves an environment, and returns its warnings. One that is not declared is empty.
func (p *Project) Environment(ctx context.Context, name unit.EnvironmentName) (*Environment, finding.List, error) {
	e := p.EmptyEnvironment(ctx, name)
	if !p.Declares(name) {
		return e, nil, nil
	}
	declared, findings := p.Manifests.Environment(name)
	if findings.HasErrors() {
		return nil, nil, findings.Distinct()
	}
	e.Units = declared
	return e, findings, nil
}

// EmptyEnvironment returns an environment that declares no unit.
func (p *Project) EmptyEnvironment(ctx context.Context, name unit.EnvironmentName) *Environment {
	e := &Environment{Name: name, Units: &unit.Environment{Name: name}, project: p}
	e.dirty = sync.OnceValue(func() []string { return e.dirtyFiles(ctx) })
	e.snapshot = sync.OnceValues(func() (source.Snapshot, error) { return p.Tree.Snapshot(ctx, e.withoutNewManifests(ctx, e.dirty())) })
	return e
}

// Enabled returns an enabled unit's manifest, or nil.
func (e *Environment) Enabled(name unit.Name) *unit.Unit { return e.Units.Units[name] }

// Manifest returns a unit's manifest, also when it is disabled, or nil.
func (e *Environment) Manifest(name unit.Name) *unit.Unit {
	return cmp.Or(e.Units.Units[name], e.Units.Disabled[name])
}

// Unit returns an enabled unit with its inputs, or nil.
func (e *Environment) Unit(ctx context.Context, name unit.Name) *Unit {
	u := e.Enabled(name)
	if u == nil {
		return nil
	}
	described, _ := e.described.Get(name, func() (*Unit, error) { return e.project.describe(ctx, u, e.project.Tree), nil })
	return described
}

// All returns every enabled unit with its inputs, producers first.
func (e *Environment) All(ctx context.Context) []*Unit {
	return parallel.Map(e.Units.Order, func(name unit.Name) *Unit { return e.Unit(ctx, name) })
}

// Check makes every check that needs no tool, and returns the findings of each of some enabled units.
func (e *Environment) Check(ctx context.Context, names []unit.Name) []finding.List {
	return parallel.Map(names, func(name unit.Name) finding.List {
		s := e.Unit(ctx, name)
		if s.Findings.HasErrors() {
			return slices.Concat(s.Findings, s.ExternalFindings)
		}
		_, inspected := s.Inspect()
		return slices.Concat(s.Findings, s.ExternalFindings, inspected, s.Desired.Unit.Locate(s.gaps))
	})
}

// InputFaults returns the faults in some units' inputs that stop a command. A
// broken link stops its own unit alone, so it is left out.
func (e *Environment) InputFaults(ctx context.Context, names []unit.Name) (faults finding.List) {
	wanted := unit.SetOf(names)
	stopsAll := func(f finding.Finding) bool { return f.Severity == finding.SeverityError && f.Code != source.CodeLink }
	for _, u := range e.All(ctx) {
		if wanted[u.Desired.Unit.Name] && slices.ContainsFunc(u.Findings, stopsAll) {
			faults = append(faults, u.Findings...)
		}
	}
	return faults
}

// Source returns the trees that a unit would run from; with nil, the project's alone.
func (e *Environment) Source(ctx context.Context, s *Unit) (receipt.Source, error) {
	snapshot, err := e.snapshot()
	if err != nil {
		return receipt.Source{}, err
	}
	from := receipt.Source{Commit: snapshot.Commit, Tree: snapshot.Tree, Folder: e.project.Files.Project, Untracked: snapshot.Untracked}
	if s != nil && s.code != e.project.Tree {
		remote, err := s.code.Snapshot(ctx, nil)
		if err != nil {
			return receipt.Source{}, err
		}
		from.Remote = remote.Tree
	}
	return from, nil
}

// Sent returns what a declared unit's tool would be given.
func (e *Environment) Sent(ctx context.Context, s *Unit, bound unit.Bindings) (receipt.Sent, error) {
	scope, _ := s.Inspect() // its findings were dealt with before anything ran
	from, err := e.Source(ctx, s)
	return receipt.Sent{Spec: s.Desired.Unit.Spec, Bound: bound, Source: from, Scope: scope, Traits: s.Traits()}, err
}
