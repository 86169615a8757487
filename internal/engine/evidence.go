package engine

import (
	"context"
	"time"

	"nyl/internal/git"
	"nyl/internal/promotion"
	"nyl/internal/receipt"
	"nyl/internal/unit"
)

// Evidence reads what the environments' histories say for commits. It reads
// each history once, and is not safe for concurrent use.
type Evidence struct {
	command *Command
	pasts   map[unit.EnvironmentName]*receipt.Past
	passes  map[unit.EnvironmentName]promotion.Passes
}

// NewEvidence starts to read the histories afresh.
func (c *Command) NewEvidence() *Evidence {
	return &Evidence{command: c, pasts: map[unit.EnvironmentName]*receipt.Past{}, passes: map[unit.EnvironmentName]promotion.Passes{}}
}

func (v *Evidence) read(ctx context.Context, env unit.EnvironmentName) (*receipt.Past, error) {
	if v.pasts[env] == nil {
		past, err := v.command.Store.Past(ctx, env)
		if err != nil {
			return nil, err
		}
		v.pasts[env], v.passes[env] = past, promotion.PassesIn(past.Headers)
	}
	return v.pasts[env], nil
}

// Headers returns each version of an environment's header, newest first.
func (v *Evidence) Headers(ctx context.Context, env unit.EnvironmentName) ([]receipt.HeaderVersion, error) {
	past, err := v.read(ctx, env)
	if err != nil {
		return nil, err
	}
	return past.Headers, nil
}

// Passes returns an environment's passes.
func (v *Evidence) Passes(ctx context.Context, env unit.EnvironmentName) (promotion.Passes, error) {
	_, err := v.read(ctx, env)
	return v.passes[env], err
}

// Prove judges a commit by each of some rules.
func (v *Evidence) Prove(ctx context.Context, rules []unit.Promotion, commit git.CommitID) (proofs promotion.Proofs, err error) {
	for _, rule := range rules {
		past, err := v.read(ctx, rule.From)
		if err != nil {
			return nil, err
		}
		timelines := func(state git.CommitID, since time.Time) ([]receipt.Moment, error) {
			return past.Timeline(ctx, state, since)
		}
		proof, err := v.passes[rule.From].Prove(rule, commit, timelines, v.command.Engine.Now())
		if err != nil {
			return nil, err
		}
		proofs = append(proofs, proof)
	}
	return proofs, nil
}
