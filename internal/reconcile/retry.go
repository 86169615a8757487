package reconcile

import (
	"context"
	"fmt"
	"slices"
	"time"

	"nyl/internal/approval"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/lifecycle"
	"nyl/internal/receipt"
	"nyl/internal/report"
)

// interruptedApply is a plan whose apply failed, with the word on which it went ahead.
// All that a retry may apply is what that plan has left to do.
type interruptedApply struct {
	summary  *report.Plan
	reviewed approval.Reviewed
	approved receipt.Approval
	// failed is the outcome of the last apply. It stands if the retry can't go on.
	failed outcome
}

func (a *interruptedApply) grant() approval.Grant {
	return approval.Grant{Given: true, Digest: a.summary.Digest, By: a.approved.By, Reviewed: &a.reviewed}
}

// awaitRetry reports whether a failed job is to be made again, once its delay has passed.
func (x *executor) awaitRetry(ctx context.Context, e *execution, failure *driver.Failure) bool {
	if failure == nil || failure.Transient == "" || x.halted(ctx) != nil {
		return false
	}
	j := e.job
	j.Failures++
	delay := time.Duration(j.Governing.Retry.Delay)
	x.env.Command.Engine.Observer.Notice(fmt.Sprintf("%s: the error matches %q; attempt %d of %d follows in %s", x.env.Label(j.Name()), failure.Transient, j.Failures+1, j.Governing.Retry.Attempts, delay))
	select {
	case <-ctx.Done():
		return false
	case <-time.After(delay):
	}
	e.outcome.addFindings(finding.Warnf(CodeRetried, "attempt %d failed with an error that matches %q, so the unit was tried again", j.Failures, failure.Transient).
		WithHint("the unit's transcript has that error"))
	return true
}

// retryApply reports whether a plan's failed apply is to be followed by another attempt, and sets that up.
func (x *executor) retryApply(ctx context.Context, e *execution, plan driver.Plan, approved receipt.Approval) bool {
	j, o, failed := e.job, &e.outcome, e.outcome
	if o.result.Ending != lifecycle.EndFailed || !x.awaitRetry(ctx, e, o.result.Failure) {
		return false
	}
	if target := o.summary.Target; e.unfinished == nil {
		reviewed := approval.Reviewed{Operation: target.Operation, Key: target.Key, Parts: approval.Parts(plan), Known: approval.Known(plan)}
		e.unfinished = &interruptedApply{summary: o.summary, reviewed: reviewed, approved: approved}
	}
	e.unfinished.failed = failed
	j.Record, j.Current, o.result.Failure = x.env.Ledger.Get(j.Name()), false, nil
	j.Replace = slices.DeleteFunc(slices.Clone(j.Replace), func(address string) bool { return slices.Contains(e.created, address) })
	return true
}

// recreates finds a change to an object that an earlier attempt created. A provider that does not see
// a new object yet plans the very create that was approved, and applying that would make a second one.
func (e *execution) recreates(plan driver.Plan) (address string, found bool) {
	for _, change := range plan.Changes {
		if slices.Contains(e.created, change.Address) {
			return change.Address, true
		}
	}
	return "", false
}

// giveUp ends a retry whose plan may not be applied, with the failure that led to it.
func (x *executor) giveUp(e *execution, why string) {
	e.outcome = e.unfinished.failed
	e.outcome.end(lifecycle.EndFailed, "it was not tried again, because "+why)
	if failure := x.locate(e.job, e.running.Session.GiveUp()); failure != nil {
		for _, f := range failure.Findings {
			e.outcome.addFindings(f.AsWarning())
		}
	}
	x.close(e)
}
