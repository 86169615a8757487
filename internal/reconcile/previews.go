package reconcile

import (
	"context"

	"nyl/internal/engine"
	"nyl/internal/job"
	"nyl/internal/lifecycle"
	"nyl/internal/report"
	"nyl/internal/unit"
)

// Admitted is Reconcile under another command's name, for an environment that has to be let in. It takes
// the lease even with nothing to do, and calls admit under it: after bad input is refused, and before anything is written.
func Admitted(ctx context.Context, e *engine.Engine, command string, o Options, admit func(context.Context, *engine.Environment) error) *report.Report {
	o.admit = admit
	return e.InEnvironments(ctx, command, o.Common, func(all engine.Environments) error {
		return converge(ctx, all, o, false, report.ExitOfState)
	})
}

// Discard tears down all of a preview whose lease is held, from its records. It waives the units' approvals,
// but no guard, policy or hold. again is the command that goes on where it stops.
func Discard(ctx context.Context, env *engine.Environment, approvals Approvals, again report.Command) (err error) {
	r := newRun(newGraph(env.Command), env, false)
	if r.gate.consent, err = readApprovals(engine.Environments{env}, approvals); err != nil {
		return err
	}
	var units []unit.Name
	r.selected = env.Names()
	for _, name := range r.selected {
		decision := lifecycle.DecideDiscard(lifecycle.Situation{Record: env.Ledger.Get(name), Retain: env.Governing(name).Retain})
		if r.turns[name] = newTurn(env, name, decision); decision.Action == lifecycle.ActionTeardown {
			units = append(units, name)
		}
	}
	if r.gate.neighbours, err = job.Preflight(ctx, env, nil, units); err != nil {
		return err
	}
	teardowns{run: r, adjust: waiveApproval}.addTasks(ctx, units)
	r.graph.run()
	conclusion{again: again, named: r.gate.grants.Named, exitOf: report.ExitOfState}.write(r)
	return r.halted(ctx)
}

// waiveApproval also drops the suspicion of a rename, since the unit's successor goes too.
func waiveApproval(_ context.Context, j *job.Job) error {
	j.Governing.Approval, j.Record = unit.Approval{}, lifecycle.RequireReview(j.Record, "")
	return nil
}
