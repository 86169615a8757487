package reconcile

import (
	"context"
	"fmt"
	"slices"

	"nyl/internal/approval"
	"nyl/internal/driver"
	"nyl/internal/lifecycle"
	"nyl/internal/unit"
)

// converge is a declared unit's turn in plan or reconcile.
func (c *convergence) converge(ctx context.Context, name unit.Name) *UnitReport {
	s := c.subject(ctx, name)
	now := c.decideNow(ctx, name, c.refreshes(s))
	entry := c.reportOn(name, now.Decision)
	if earlier := c.entryOf(name); earlier.State == lifecycle.StateRemoved {
		entry.Reasons = append(entry.Reasons, fmt.Sprintf("the %s unit of this name was torn down", earlier.Kind))
	}
	var plan *driver.Plan
	switch {
	case now.Action == lifecycle.ActionTeardown:
		// The incarnation of the old kind is still there, and its turn has said why.
		entry = c.entryOf(name)
	case now.Action == lifecycle.ActionNone:
		if now.State == lifecycle.StateBlocked && now.Findings.HasErrors() {
			entry.exit = ExitError
		}
	case c.halted(ctx) != nil:
		entry.Reasons = append(entry.Reasons, stoppedFirst)
	default:
		plan = c.bringUp(ctx, s, now, entry)
	}
	c.provide(name, c.offerAfter(name, now, entry, plan))
	return entry
}

func (r *run) entryOf(name unit.Name) *UnitReport {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.report.Units[name]
}

// bringUp plans a unit from its manifest, and in a reconcile applies the plan if it may.
func (c *convergence) bringUp(ctx context.Context, s *subject, now standing, entry *UnitReport) *driver.Plan {
	name := s.Unit.Name
	_, inspected := s.inspect()
	// The findings of an earlier failure give way to this run's.
	entry.State, entry.Findings = lifecycle.StateDue, slices.Concat(entry.Findings[:0], s.findings, inspected).Distinct()
	refresh := now.Action == lifecycle.ActionRefresh
	if refresh {
		entry.State = now.State
		if !s.Info.Plans && s.description.Verifies && !c.isNamed(name) && !c.verify(ctx, c.ledger.get(name), entry) {
			return nil
		}
		entry.Reasons, entry.exit = append(entry.Reasons, "it is planned again on request"), ExitDone
	}
	j, err := c.declaredJob(ctx, name, now, entry)
	if err != nil {
		c.keep(err)
		return nil
	}
	j.replace, j.rewriteState = c.replace[name], c.RewriteState && s.Info.Plans
	plan := c.perform(ctx, j)
	if refresh && !entry.Executed && entry.State.Settled() && plan != nil && !approval.ChangesNothing(*plan, j.rewriteState) {
		entry.State, entry.Next = lifecycle.StateDue, c.again.String()
	}
	return plan
}

// offerAfter returns what a unit gives its consumers once it has had its turn.
func (r *run) offerAfter(name unit.Name, before standing, entry *UnitReport, plan *driver.Plan) lifecycle.Offer {
	record := r.ledger.get(name)
	switch {
	case entry.State.Settled():
		return lifecycle.OfferOf(lifecycle.Decision{State: entry.State}, record)
	case r.preview && plan != nil && (entry.State == lifecycle.StateDue || entry.State == lifecycle.StateAwaitingApproval):
		return lifecycle.OfferOfPlan(*plan, record)
	case entry.State == lifecycle.StateDeferred, entry.State == lifecycle.StateHeld && before.State == lifecycle.StateHeld:
		return lifecycle.OfferOf(lifecycle.Decision{State: entry.State}, record)
	default:
		return lifecycle.Stopped(entry.State)
	}
}
