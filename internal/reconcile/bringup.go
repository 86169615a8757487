package reconcile

import (
	"context"
	"fmt"
	"slices"

	"nyl/internal/driver"
	"nyl/internal/engine"
	"nyl/internal/job"
	"nyl/internal/lifecycle"
	"nyl/internal/ownership"
	"nyl/internal/project"
	"nyl/internal/unit"
)

// bringUp is the turn of a declared unit in plan, reconcile or adopt.
type bringUp struct {
	run    *run
	rerun  lifecycle.Rerun
	adopts bool
}

// take decides a unit on its producers' latest values, runs it if it needs that, and tells its consumers.
func (b bringUp) take(ctx context.Context, name unit.Name) *turn {
	r, u := b.run, b.run.env.Declared.Unit(ctx, name)
	now := r.decideNow(ctx, name, b.rerun.Takes(&u.Desired, u.Traits()))
	t, earlier := faultyTurn(r.env, name, now.Decision), r.turnOf(name)
	if earlier.state() == lifecycle.StateRemoved {
		t.usedDigest = earlier.plan.Digest
		t.addReason(fmt.Sprintf("the %s unit of this name was torn down", earlier.kind))
	}
	var preview *driver.Plan
	switch action := now.Decision.Action; {
	case action == lifecycle.ActionTeardown:
		// The incarnation of the old kind is still there, and its turn has said why.
		t = earlier
	case action == lifecycle.ActionNone:
	case r.executor.halted(ctx) != nil:
		t.advance(newOutcome(&job.Job{Operation: driver.OperationApply}))
	default:
		if plan := b.execute(ctx, u, now, t); r.preview {
			preview = plan
		}
	}
	if !r.preview && !b.adopts {
		r.executor.publish(ctx, t, b.rerun.Refresh)
	}
	r.graph.offer(r.env.ID(name), lifecycle.OfferAfter(now.Decision.State, t.state(), preview, r.env.Ledger.Get(name)))
	return t
}

// execute plans a unit from its manifest, and in a reconcile applies the plan if it may.
func (b bringUp) execute(ctx context.Context, u *project.Unit, now engine.Standing, t *turn) *driver.Plan {
	r, plans := b.run, u.Desired.Info.Plans
	// The findings of an earlier failure give way to this run's.
	_, inspected := u.Inspect()
	t.decision.Findings = slices.Concat(u.Findings, inspected).Distinct()
	if now.Decision.Action == lifecycle.ActionRefresh {
		if !plans && u.Description.Verifies && !b.rerun.Named[t.name] {
			checked := r.executor.verify(ctx, t, r.preview)
			if t.advance(checked); checked.result.Ending != lifecycle.EndDrifted {
				return nil
			}
		}
		t.addReason("it is planned again on request")
	}
	j, err := job.Declared(ctx, r.env, u, now)
	if r.executor.haltOn(err) {
		t.advance(newOutcome(j))
		return nil
	}
	if faults := ownership.Stranded(r.env, u.Desired.Unit); faults != nil {
		refused := newOutcome(j)
		refused.end(lifecycle.EndDenied, "a unit that is leaving still needs one of its outputs")
		refused.addFindings(faults...)
		t.advance(refused)
		return nil
	}
	j.Preview, j.Replace, j.RewriteState = r.preview, b.rerun.Replace[t.name], b.rerun.RewriteState && plans
	if j.Adopt = b.adopts; j.Adopt {
		j.Governing.Approval = unit.Approval{}
	}
	o := r.executor.perform(ctx, j, t)
	if t.advance(o); j.Adopt {
		t.adoption = lifecycle.AdoptionOf(u.Desired.Info, r.env.Ledger.Get(t.name), t.state(), o.plan)
	}
	return o.plan
}
