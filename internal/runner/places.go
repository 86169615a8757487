package runner

import (
	"context"

	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/unit"
)

// Places is the Runner that hands each execution to this machine or to a cluster, so that both mix in one graph.
type Places struct{ Local, Cluster Runner }

func (p Places) pick(inCluster bool) Runner {
	if inCluster {
		return p.Cluster
	}
	return p.Local
}

func (p Places) Check(d driver.Driver, spec unit.Spec, on *unit.Runner) finding.List {
	return p.pick(on != nil).Check(d, spec, on)
}

func (p Places) Start(ctx context.Context, spec Spec) (Session, error) {
	return p.pick(spec.Runner != nil).Start(ctx, spec)
}

// Left looks in both, since a unit may have moved since its last run.
func (p Places) Left(ctx context.Context, search Search) ([]Attempt, error) {
	here, err := p.Local.Left(ctx, search)
	if err != nil {
		return nil, err
	}
	there, err := p.Cluster.Left(ctx, search)
	return append(here, there...), err
}

func (p Places) Collect(ctx context.Context, a Attempt) (*Result, error) {
	return p.pick(a.Job != nil).Collect(ctx, a)
}

func (p Places) Discard(a Attempt) { p.pick(a.Job != nil).Discard(a) }

func (p Places) Close() {
	p.Local.Close()
	p.Cluster.Close()
}
