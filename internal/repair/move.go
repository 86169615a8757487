package repair

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"nyl/internal/engine"
	"nyl/internal/finding"
	"nyl/internal/ledger"
	"nyl/internal/lifecycle"
	"nyl/internal/receipt"
	"nyl/internal/report"
	"nyl/internal/unit"
)

// MoveOptions is what state mv takes.
type MoveOptions struct {
	Options  engine.Options
	From, To unit.Name
	// ToEnvironment is empty for the same one.
	ToEnvironment unit.EnvironmentName
	Reason        string
}

// Move gives a unit's record another name, or another environment. It touches no resource.
func Move(ctx context.Context, e *engine.Engine, o MoveOptions) *report.Report {
	from, to := o.From, o.To
	return e.InEnvironment(ctx, "state mv", o.Options, func(env *engine.Environment) error {
		target, err := moveTarget(ctx, env, from, to, cmp.Or(o.ToEnvironment, env.Name))
		if err != nil {
			return err
		}
		// The order of the names keeps two moves in opposite directions from waiting for each other.
		both := slices.SortedFunc(slices.Values([]*engine.Environment{env, target}), func(a, b *engine.Environment) int { return cmp.Compare(a.Name, b.Name) })
		defer target.Unlock()
		for _, each := range slices.Compact(both) {
			if err := each.Lock(ctx); err != nil {
				return err
			}
		}
		if err := cmp.Or(env.Source.RequireProtected(ctx), target.Source.RequireProtected(ctx)); err != nil {
			return err
		}
		if err := move(ctx, env, from, target, to, o.Reason); err != nil {
			return err
		}
		env.Command.Report.Sayf("moved %s to %s", env.ID(from), target.ID(to))
		env.Command.Report.Units[to] = report.NewUnit(target.Account(to, target.Survey.Of(ctx, to).Decision))
		return nil
	})
}

func moveTarget(ctx context.Context, e *engine.Environment, from, to unit.Name, name unit.EnvironmentName) (*engine.Environment, error) {
	if from == to && name == e.Name {
		return nil, finding.Usagef("the old and the new name are the same").WithHint("give another name, or --to-environment")
	}
	if err := unit.CheckName("unit", string(to)); err != nil {
		return nil, err
	}
	if _, err := e.Command.ChooseEnvironment(ctx, name); err != nil {
		return nil, err
	}
	target, err := e.Command.Environment(ctx, name)
	if err == nil && target != e && (e.Preview != nil || target.Preview != nil) {
		return nil, finding.Usagef("a record can't move into a preview or out of one").
			WithHint("a preview is destroyed unasked, and its records are not reviewed; leave out --to-environment")
	}
	// A misspelt name would turn a live unit into one that has left.
	if err == nil && target.Declared.Manifest(to) == nil {
		err = finding.Usagef("environment %s declares no unit %q", name, to).
			WithHint("rename it in its manifest first; %s", finding.Suggest(to, target.Declared.Units.Order))
	}
	return target, err
}

func move(ctx context.Context, e *engine.Environment, from unit.Name, target *engine.Environment, to unit.Name, reason string) error {
	r, taken := e.Ledger.Get(from), target.Ledger.Get(to)
	switch {
	case r == nil:
		return nothingRecorded(e, from)
	case r.Attempt != nil:
		return finding.Errorf(engine.CodeUnitState, "%s has an open attempt", from).WithHint("close it first: %s", e.Command.Commands().Recover(e.ID(from)))
	case taken != nil && taken.Sent != nil && taken.UID != r.UID:
		return finding.Errorf(engine.CodeUnitState, "%s already has a record in %s", to, target.Name).WithHint("to swap two units, move one to a spare name first")
	}
	moved := lifecycle.Rename(r, to)
	if taken != nil && taken.Hold != nil {
		moved = lifecycle.Hold(moved, *taken.Hold)
	}
	arrival := receipt.Change{
		Subject: fmt.Sprintf("%s: moved from %s in %s", to, from, e.Name), Body: ledger.ReasonLine(reason), Put: []*receipt.Record{moved},
	}
	if r.Rescue != nil && r.Rescue.Sealed {
		sealed, err := e.Store.Rescued(ctx, e.Name, from)
		if err != nil {
			return err
		}
		arrival.Rescued = map[unit.Name][]byte{to: sealed}
	}
	if target == e {
		arrival.Delete = []unit.Name{from}
		for _, consumer := range e.Ledger.All() {
			if consumer.Name != to && slices.Contains(consumer.Edges, from) {
				arrival.Put = append(arrival.Put, lifecycle.FollowRename(consumer, from, to))
			}
		}
		return e.Ledger.Commit(ctx, arrival)
	}
	if r.Sent != nil {
		if err := e.Store.FetchSource(ctx, e.Name, r.Sent.Source); err != nil {
			return err
		}
	}
	// The record arrives before it departs: a crash between leaves a scope conflict, never a lost record.
	if err := target.Ledger.Commit(ctx, arrival); err != nil {
		return err
	}
	return e.Ledger.Put(ctx, from, nil, fmt.Sprintf("moved to %s in %s", to, target.Name), ledger.ReasonLine(reason))
}
