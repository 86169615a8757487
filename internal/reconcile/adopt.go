package reconcile

import (
	"cmp"
	"context"
	"maps"

	"nyl/internal/engine"
	"nyl/internal/lifecycle"
	"nyl/internal/report"
	"nyl/internal/unit"
)

// Adopt gives a receipt to each unit that has none, if its native state exists and its plan
// is empty. It changes no resource and no native state, so it needs no approval.
func Adopt(ctx context.Context, e *engine.Engine, o engine.Options) *report.Report {
	return e.InEnvironments(ctx, "adopt", o, func(all engine.Environments) error {
		ran := carryOut(ctx, all, func(g *graph, env *engine.Environment) *convergence {
			return &convergence{run: newRun(g, env, false), env: env, options: Options{Common: o}, adopts: true}
		})
		for _, c := range ran {
			maps.DeleteFunc(c.run.turns, func(name unit.Name, _ *turn) bool { return c.env.Declared.Enabled(name) == nil })
			for _, t := range c.run.turns {
				c.noteAdoption(ctx, t)
			}
		}
		conclusion{
			again:  all.Line("adopt").With(sourceFlags(ran)...).With(o.Selection.Flags()...),
			exitOf: func(lifecycle.State) report.ExitCode { return report.ExitDone }, ownNextOnly: true,
		}.write(runsOf(ran)...)
		return nil
	})
}

// adoptable reports whether adopt plans a unit that reconcile would.
func (c *convergence) adoptable(ctx context.Context, name unit.Name) bool {
	record := c.env.Ledger.Get(name)
	return c.env.Declared.Unit(ctx, name).Desired.Info.Plans && (record == nil || record.Receipt == nil)
}

func (c *convergence) noteAdoption(ctx context.Context, t *turn) {
	info := c.env.Declared.Unit(ctx, t.name).Desired.Info
	t.adoption = cmp.Or(t.adoption, lifecycle.AdoptionOf(info, c.env.Ledger.Get(t.name), t.state(), nil))
	if t.exit != report.ExitError {
		t.exit = report.ExitWaiting
	}
	switch {
	case t.adoption == lifecycle.Adopted && t.executed:
		t.exit, t.decision.Reasons = report.ExitDone, nil
	case t.adoption == lifecycle.Adopted:
		t.exit = report.ExitDone
	case !info.Plans:
		t.addReason("a " + string(info.Kind) + " unit has no state to adopt, so only reconcile can give it a receipt")
	case t.adoption == lifecycle.AdoptionNoState:
		// If the state is only elsewhere, an apply would create everything a second time.
		t.plan, t.decision.Remedy = nil, lifecycle.RemedyEdit
	}
}
