package reconcile

import (
	"context"

	"nyl/internal/engine"
	"nyl/internal/job"
	"nyl/internal/lifecycle"
	"nyl/internal/report"
	"nyl/internal/unit"
)

// Verify plans the selected units' recorded sources against reality. It applies
// nothing, and records what it finds if asked to.
func Verify(ctx context.Context, e *engine.Engine, o engine.Options, record bool) *report.Report {
	return e.InEnvironments(ctx, "verify", o, func(all engine.Environments) error {
		ran := carryOut(ctx, all, func(g *graph, env *engine.Environment) *verification {
			return &verification{run: newRun(g, env, !record), env: env}
		})
		checksConclusion(all).write(runsOf(ran)...)
		return nil
	})
}

// verification is a run of verify, and the part of sync that looks.
type verification struct {
	run *run
	env *engine.Environment
	// names is the units that are to be verified, and unreadable those whose own inputs are at fault.
	names, unreadable []unit.Name
}

func (v *verification) base() *run { return v.run }

func (v *verification) survey(ctx context.Context) (err error) {
	v.names, v.unreadable = nil, nil
	clear(v.run.turns)
	v.run.selected, err = v.env.Survey.All(ctx)
	return err
}

// consider notes a unit as it stands, and whether it can be verified.
func (v *verification) consider(ctx context.Context, name unit.Name) {
	d := v.env.Survey.Of(ctx, name).Decision
	t := newTurn(v.env, name, d)
	if why := lifecycle.Unverifiable(d, v.env.Ledger.Get(name)); why != "" {
		t.addReason("not verified: " + why)
	} else {
		v.names = append(v.names, name)
	}
	if d.State == lifecycle.StateFailed && d.Remedy == lifecycle.RemedyRecover {
		t.exit = report.ExitFailed
	}
	if v.env.Survey.Unreadable(ctx, name) {
		v.unreadable = append(v.unreadable, name)
	}
	v.run.turns[name] = t
}

func (v *verification) preflight(context.Context) (writes bool, err error) {
	return !v.run.preview && len(v.names) > 0, v.env.Report().Note(job.CheckRecorded(v.env, v.names))
}

func (v *verification) addTasks(ctx context.Context) error {
	r := v.run
	for _, name := range v.names {
		r.tasks[name] = r.newTask(name, func() *turn {
			t := newTurn(v.env, name, v.env.Survey.Of(ctx, name).Decision)
			t.advance(r.executor.verify(ctx, t, r.preview))
			return t
		})
	}
	return nil
}

// finish fails for a fault in a unit's own inputs, whatever the check of its recorded source found.
func (v *verification) finish(context.Context) error {
	for _, name := range v.unreadable {
		t := v.run.turns[name]
		t.exit = t.exit.Worse(report.ExitError)
	}
	return nil
}

// checksConclusion says how verify and sync end.
func checksConclusion(all engine.Environments) conclusion {
	c := all.Command()
	return conclusion{again: all.Line(c.Name).With(c.Options.Selection.Flags()...), exitOf: report.ExitOfChecking, ownNextOnly: true}
}
