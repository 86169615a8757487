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
	return e.InEnvironment(ctx, "verify", o, func(env *engine.Environment) error {
		r, everyUnit := newRun(env, !record), func(unit.Name) bool { return true }
		names, err := r.prepareChecks(ctx, everyUnit)
		if err == nil && record && len(names) > 0 {
			if err = env.Lock(ctx); err == nil {
				names, err = r.prepareChecks(ctx, everyUnit)
			}
		}
		if err != nil {
			return err
		}
		for _, name := range names {
			r.newTask(name, func() *turn {
				t := newTurn(env, name, env.Survey.Of(ctx, name).Decision)
				t.advance(r.executor.verify(ctx, t, r.preview))
				return t
			})
		}
		err = r.execute(ctx)
		r.conclude(r.checksConclusion(ctx))
		return err
	})
}

// prepareChecks notes the wanted units as they stand, and returns those that can be verified.
func (r *run) prepareChecks(ctx context.Context, wanted func(unit.Name) bool) (names []unit.Name, err error) {
	env := r.env
	if r.selected, err = env.Survey.All(ctx); err != nil {
		return nil, err
	}
	r.again = env.Line(env.Command.Name).With(env.Command.Options.Selection.Flags()...)
	clear(r.turns)
	for _, name := range r.selected {
		if !wanted(name) {
			continue
		}
		d := env.Survey.Of(ctx, name).Decision
		t := newTurn(env, name, d)
		if why := lifecycle.Unverifiable(d, env.Ledger.Get(name)); why != "" {
			t.addReason("not verified: " + why)
		} else {
			names = append(names, name)
		}
		if d.State == lifecycle.StateFailed && d.Remedy == lifecycle.RemedyRecover {
			t.exit = report.ExitFailed
		}
		r.turns[name] = t
	}
	return names, env.Command.Report.Note(job.CheckRecorded(env, names))
}

// checksConclusion says how verify and sync end.
func (r *run) checksConclusion(ctx context.Context) conclusion {
	c := conclusion{exitOf: report.ExitOfChecking, ownNextOnly: true, unreadable: unit.Set{}}
	for name := range r.turns {
		c.unreadable[name] = r.env.Survey.Unreadable(ctx, name)
	}
	return c
}
