package reconcile

import (
	"context"
	"fmt"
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
	x.env.Command.Engine.Observer.Notice(fmt.Sprintf("%s: the error matches %q; attempt %d of %d follows in %s", j.Name(), failure.Transient, j.Failures+1, j.Governing.Retry.Attempts, delay))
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
	j, o := e.job, &e.outcome
	if o.result.Ending != lifecycle.EndFailed || !x.awaitRetry(ctx, e, o.result.Failure) {
		return false
	}
	if target := o.summary.Target; e.unfinished == nil {
		reviewed := approval.Reviewed{Operation: target.Operation, Key: target.Key, Parts: approval.Parts(plan), Known: approval.Known(plan)}
		e.unfinished = &interruptedApply{summary: o.summary, reviewed: reviewed, approved: approved}
	}
	j.Record, j.Current, o.result.Failure = x.env.Ledger.Get(j.Name()), false, nil
	return true
}
