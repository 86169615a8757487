package reconcile

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"nyl/internal/approval"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/job"
	"nyl/internal/ledger"
	"nyl/internal/lifecycle"
	"nyl/internal/receipt"
	"nyl/internal/report"
)

// planOnly plans a job, and puts the plan to the state guard alone.
func (x *executor) planOnly(ctx context.Context, e *execution) (driver.Plan, *driver.Failure) {
	plan, _, failure := x.plan(ctx, e)
	if failure != nil {
		return plan, &driver.Failure{Findings: failure.Findings}
	}
	x.close(e)
	if _, fault := approval.Guard(e.job.Record, e.job.Sent.Scope, plan.State); fault != nil {
		return plan, &driver.Failure{Findings: withGuardHints(x.env, fault, e.job)}
	}
	return plan, nil
}

// verify checks one unit against reality. Outside a preview it records what it finds.
func (x *executor) verify(ctx context.Context, t *turn, preview bool) outcome {
	record := x.env.Ledger.Get(t.name)
	j := job.Recorded(x.env, driver.OperationVerify, record)
	j.Preview = preview
	e := &execution{job: j, turn: t, outcome: newOutcome(j)}
	if x.halted(ctx) != nil {
		return e.outcome
	}
	plan, failure := x.planOnly(ctx, e)
	o := e.outcome
	if ctx.Err() != nil {
		return o
	}
	found := receipt.Verification{At: x.env.Command.Engine.Stamp(), Failed: failure != nil}
	subject := "verified, no drift"
	switch {
	case failure != nil:
		subject, o.result.Ending, o.result.Failure = "verify failed", lifecycle.EndFailed, failure
		// The guard's findings are the unit's own, and recover works on the recorded one.
		if approval.GuardCode(failure.Findings) != "" {
			record = lifecycle.Fail(record, lifecycle.Failed(j.Operation, j.Inputs.Key, j.Sent.Scope, failure, found.At))
		}
	case plan.Empty():
		o.summary = report.NewPlan(targetOf(x.env, j), plan)
		o.result.Ending, o.result.EndsDoubt = lifecycle.EndInSync, lifecycle.StateInDoubt(record) && t.decision.Key == j.Inputs.Key
	default:
		o.summary = report.NewPlanToApprove(targetOf(x.env, j), plan, true)
		found.Drift = driftOf(plan, o.summary)
		subject = "drifted: " + found.Drift.Summary
		o.end(lifecycle.EndDrifted, lifecycle.Drifted(found.Drift).Reasons...)
	}
	if failure == nil {
		o.addFindings(plan.Warnings...)
	}
	if !preview {
		x.haltOn(x.env.Ledger.Put(ctx, t.name, lifecycle.Verified(record, found), subject, ledger.DescribeFailure(failure)))
	}
	return o
}

func driftOf(plan driver.Plan, summary *report.Plan) *receipt.Drift {
	drift := &receipt.Drift{Digest: summary.Digest, Summary: summary.Changes.String()}
	if plan.Opaque {
		firstLine, _, _ := strings.Cut(strings.TrimSpace(plan.Text), "\n")
		drift.Summary = cmp.Or(firstLine, "its check found drift")
	}
	return drift
}

// explainMismatch plans once more after a mismatch. If that plan differs again,
// no digest will ever match, and a command that approves one would be a dead end.
func (x *executor) explainMismatch(ctx context.Context, e *execution, planned time.Time) {
	j, o := e.job, &e.outcome
	at := slices.IndexFunc(o.result.Findings, func(f finding.Finding) bool { return f.Code == approval.CodeDigestMismatch })
	if at < 0 || o.plan.Opaque || j.Operation != driver.OperationApply {
		return
	}
	if reviewed := x.gate.grantFor(ctx, e).Reviewed; reviewed != nil && reviewed.Key != j.Inputs.Key {
		return // the other key explains it
	}
	x.env.Command.Engine.Observer.Notice(fmt.Sprintf("%s: planning once more, to see whether its plan can repeat", x.env.Label(j.Name())))
	// Times in plans mostly count whole seconds.
	select {
	case <-time.After(time.Until(planned.Truncate(time.Second).Add(time.Second))):
	case <-ctx.Done():
		return
	}
	again := *j
	again.Operation = driver.OperationVerify
	second, failure := x.planOnly(ctx, &execution{job: &again, turn: e.turn})
	places := approval.Unrepeatable(*o.plan, second)
	if failure != nil || places == "" {
		return
	}
	o.approval = ""
	o.end(lifecycle.EndUnrepeatable, "its plan can't repeat: the next one already differs in "+places)
	o.result.Findings[at] = o.result.Findings[at].WithHint("this plan can't repeat, since no two plans are alike in %s: %s; "+
		"make that value stable or unknown until apply, or on a terminal run `%s` and answer its question",
		places, cmp.Or(o.plan.Unrepeatable, "a data source or a provider gives a new value each time"), x.env.Line("reconcile").Unit(j.Name()))
}
