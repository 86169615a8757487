package reconcile

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"nyl/internal/finding"
	"nyl/internal/lifecycle"
	"nyl/internal/receipt"
	"nyl/internal/unit"
)

// InitState starts shared state, and publishes any local state.
func (e *Engine) InitState(ctx context.Context, o Options) *Report {
	return e.inProject(ctx, "state init", o, func(p *project) error {
		published, err := p.store.Init(ctx, p.operator(), p.manifests.EnvironmentNames())
		if err != nil {
			return err
		}
		for _, name := range published {
			p.report.Sayf("published the state of environment %s", name)
		}
		p.report.Sayf("the shared state of project %s is ready in %s", p.config.Name, p.config.StateRepository)
		return nil
	})
}

// BreakLease takes the lease from a runner that is gone.
func (e *Engine) BreakLease(ctx context.Context, o Options, reason string) *Report {
	if err := requireReason("lease break", reason); err != nil {
		return NewReport("lease break").Fail(err)
	}
	return e.inEnvironment(ctx, "lease break", o, func(env *environment) error {
		holder, err := env.store.BreakLease(ctx, env.name, env.noteOf(reason))
		switch {
		case err != nil:
		case holder == nil:
			env.report.Sayf("no one holds the lease of %s", env.name)
		default:
			env.report.Sayf("broke the lease of %s, who can now write nothing more to %s", holder.Who, env.name)
		}
		return err
	})
}

// Forget deletes units' records. Their resources and native states stay as they are.
func (e *Engine) Forget(ctx context.Context, o Options, reason string) *Report {
	return e.amend(ctx, "state forget", o, func(env *environment, name unit.Name) error {
		if err := env.guardProtected(ctx); err != nil {
			return err
		}
		if env.ledger.get(name) == nil {
			return nothingRecorded(env, name)
		}
		if err := env.ledger.put(ctx, name, nil, "forgotten", reasonLine(reason)); err != nil {
			return err
		}
		env.report.Sayf("forgot %s; its resources and its native state are untouched", name)
		return nil
	})
}

func nothingRecorded(env *environment, name unit.Name) error {
	return finding.Errorf(CodeUnitState, "environment %s has no record of %q", env.name, name).
		WithHint("only a unit that has run, failed or been held has one; see %s", env.command("status"))
}

// MoveOptions is what state mv takes.
type MoveOptions struct {
	Options
	From, To unit.Name
	// ToEnvironment is empty for the same one.
	ToEnvironment unit.EnvironmentName
	Reason        string
}

// Move gives a unit's record another name, or another environment. It touches no resource.
func (e *Engine) Move(ctx context.Context, o MoveOptions) *Report {
	from, to := o.From, o.To
	return e.inEnvironment(ctx, "state mv", o.Options, func(env *environment) error {
		target, err := env.moveTarget(ctx, from, to, cmp.Or(o.ToEnvironment, env.name))
		if err != nil {
			return err
		}
		if err := env.lock(ctx); err != nil {
			return err
		}
		if target != env {
			if err := target.lock(ctx); err != nil {
				return err
			}
			defer target.unlock()
		}
		if err := cmp.Or(env.guardProtected(ctx), target.guardProtected(ctx)); err != nil {
			return err
		}
		if err := env.move(ctx, from, target, to, o.Reason); err != nil {
			return err
		}
		env.report.Sayf("moved %s to %s", lifecycle.Owner{Environment: env.name, Unit: from}, lifecycle.Owner{Environment: target.name, Unit: to})
		env.report.Units[to] = target.reportOn(to, target.stand(ctx, to).Decision)
		return nil
	})
}

func (e *environment) moveTarget(ctx context.Context, from, to unit.Name, name unit.EnvironmentName) (*environment, error) {
	if from == to && name == e.name {
		return nil, usagef("the old and the new name are the same").WithHint("give another name, or --to-environment")
	}
	if err := unit.CheckName("unit", string(to)); err != nil {
		return nil, err
	}
	if _, err := e.chooseEnvironment(ctx, name); err != nil {
		return nil, err
	}
	target, err := e.environment(ctx, name)
	// A misspelt name would turn a live unit into one that has left.
	if err == nil && target.declaration(to) == nil {
		err = usagef("environment %s declares no unit %q", name, to).
			WithHint("rename it in its manifest first; %s", finding.Suggest(to, target.declared.Order))
	}
	return target, err
}

func (e *environment) move(ctx context.Context, from unit.Name, target *environment, to unit.Name, reason string) error {
	r, taken := e.ledger.get(from), target.ledger.get(to)
	switch {
	case r == nil:
		return nothingRecorded(e, from)
	case r.Attempt != nil:
		return finding.Errorf(CodeUnitState, "%s has an open attempt", from).WithHint("close it first: %s", e.recoverCommand(from))
	case taken != nil && taken.Sent != nil && taken.UID != r.UID:
		return finding.Errorf(CodeUnitState, "%s already has a record in %s", to, target.name).WithHint("to swap two units, move one to a spare name first")
	}
	moved := lifecycle.Rename(r, to)
	if taken != nil && taken.Hold != nil {
		moved = lifecycle.Hold(moved, *taken.Hold)
	}
	arrival := receipt.Change{
		Subject: fmt.Sprintf("%s: moved from %s in %s", to, from, e.name), Body: reasonLine(reason), Put: []*receipt.Record{moved},
	}
	if r.Rescue != nil && r.Rescue.Sealed {
		sealed, err := e.store.Rescued(ctx, e.name, from)
		if err != nil {
			return err
		}
		arrival.Rescued = map[unit.Name][]byte{to: sealed}
	}
	if target == e {
		arrival.Delete = []unit.Name{from}
		for _, consumer := range e.ledger.all() {
			if consumer.Name != to && slices.Contains(consumer.Edges, from) {
				arrival.Put = append(arrival.Put, lifecycle.FollowRename(consumer, from, to))
			}
		}
		return e.ledger.commit(ctx, arrival)
	}
	if r.Sent != nil {
		if err := e.store.FetchSource(ctx, e.name, r.Sent.Source); err != nil {
			return err
		}
	}
	// The record arrives before it departs: a crash between leaves a scope conflict, never a lost record.
	if err := target.ledger.commit(ctx, arrival); err != nil {
		return err
	}
	return e.ledger.put(ctx, from, nil, fmt.Sprintf("moved to %s in %s", to, target.name), reasonLine(reason))
}
