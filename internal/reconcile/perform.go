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
	"nyl/internal/lifecycle"
	"nyl/internal/receipt"
	"nyl/internal/worker"
)

// perform plans a job, puts the plan to the gate, and applies it if it may. It
// leaves the result in the job's entry, and returns the plan if there was one.
func (r *run) perform(ctx context.Context, j *job) *driver.Plan {
	if j.operation == driver.OperationDestroy && j.sent.Traits.Remains != "" {
		return r.abandon(ctx, j)
	}
	s, err := r.open(ctx, j)
	if err != nil {
		r.failEarly(ctx, j, failureOf(err))
		return nil
	}
	plan, checks, failed := s.Plan()
	if failed != nil {
		r.close(j, s)
		r.failEarly(ctx, j, failed.Failure)
		return nil
	}
	if faults := unreplaced(j, plan); faults != nil {
		r.close(j, s)
		j.entry.State, j.entry.exit = lifecycle.StateBlocked, ExitError
		j.entry.Findings = append(j.entry.Findings, faults...)
		return nil
	}
	planned := time.Now()
	approved, ok := r.gate(ctx, j, plan, checks)
	if !ok {
		r.close(j, s)
		r.explainMismatch(ctx, j, plan, planned)
		return &plan
	}
	r.apply(ctx, j, s, plan, approved)
	return &plan
}

// unreplaced finds the addresses of --replace that a plan leaves alone: the tools pass over a misspelt one.
func unreplaced(j *job, plan driver.Plan) (faults finding.List) {
	for _, address := range j.replace {
		if !slices.ContainsFunc(plan.Changes, func(change driver.Change) bool { return change.Address == address }) {
			faults = append(faults, usagef("--replace names %s, but %s has no such resource; nothing was applied", address, j.name()).
				WithHint("give the whole address of one instance, with its module and its index"))
		}
	}
	return faults
}

// abandon ends a unit that has no teardown. It passes the gate like any other.
func (r *run) abandon(ctx context.Context, j *job) *driver.Plan {
	plan := driver.Plan{Warnings: finding.List{finding.Warnf(CodeTeardownRemains, "%s has no teardown: %s", j.name(), j.sent.Traits.Remains)}}
	if approved, ok := r.gate(ctx, j, plan, nil); ok {
		begun := lifecycle.Begin(j.record, r.attemptOf(j, receipt.AttemptID(newUID()), approved), j.sent, plan)
		j.entry.Executed = true
		r.settle(j, r.keep(r.recordResult(ctx, j, begun, worker.Result{Finished: r.now()})), worker.Result{})
	}
	return &plan
}

func failureOf(err error) *driver.Failure {
	return &driver.Failure{Findings: finding.From(err, finding.Internal)}
}

func (r *run) attemptOf(j *job, id receipt.AttemptID, approved receipt.Approval) receipt.Attempt {
	return receipt.Attempt{
		ID: id, Operation: j.operation, Inputs: j.inputs, Approval: approved,
		By: r.operator(), Started: cmp.Or(j.started, r.now()), HoldAfter: j.holdAfter,
	}
}

// apply records the attempt, lets the worker go ahead, and records what came of it.
func (r *run) apply(ctx context.Context, j *job, s *session, plan driver.Plan, approved receipt.Approval) {
	if j.current && approval.ChangesNothing(plan, j.rewriteState) && approved.By == "" {
		// No resource changes, so the receipt keeps saying who approved what stands.
		approved = j.record.Receipt.Approval
	}
	begun := lifecycle.Begin(j.record, r.attemptOf(j, s.attempt, approved), j.sent, plan)
	if r.halted(ctx) != nil || !plan.Inert && !r.keep(r.recordIntent(ctx, j, s, begun)) {
		r.close(j, s)
		j.entry.Reasons = append(j.entry.Reasons, stoppedFirst)
		return
	}
	j.entry.Executed = true
	result := s.Apply()
	if rescued := r.close(j, s); rescued != "" {
		result.Rescued = rescued
	}
	if plan.Inert && result.Failure != nil {
		r.discardAttempt(j.name(), s.attempt)
		r.failEarly(ctx, j, result.Failure)
		return
	}
	r.settle(j, r.keep(r.recordResult(ctx, j, begun, result)), result)
}

// resultPatience is how long a success may wait to share a push with the attempt
// of the unit that takes its place.
const resultPatience = 500 * time.Millisecond

func (r *run) recordResult(ctx context.Context, j *job, begun *receipt.Record, result worker.Result) error {
	defer r.excludeCounterpart(j)()
	var patience time.Duration
	if r.store.Shared() && result.Failure == nil && result.Rescued == "" && r.scheduler.makeWay(j.name()) {
		patience = resultPatience
	}
	return r.closeAttempt(ctx, begun, result, patience)
}

// excludeCounterpart keeps the units of suspected renames from writing at once:
// the new one rewrites the old one's record, and must start from the latest.
func (r *run) excludeCounterpart(j *job) (release func()) {
	if _, suspected := r.renames[j.name()]; !suspected {
		return func() {}
	}
	r.renaming.Lock()
	return r.renaming.Unlock
}

const stoppedFirst = "the run stopped before it was applied"

func (r *run) recordIntent(ctx context.Context, j *job, s *session, begun *receipt.Record) error {
	defer r.excludeCounterpart(j)()
	s.Intend()
	change := receipt.Change{
		Subject: fmt.Sprintf("%s: begin %s", j.name(), j.operation),
		Body:    describeAttempt(begun, "Why: "+oneLine(strings.Join(j.entry.Reasons, "; ")), "Plan: "+j.entry.Changes.String()),
		Put:     []*receipt.Record{begun},
	}
	// Once the new unit has run, nothing else would show that the old one's teardown is suspect.
	if old, ok := r.renames[j.name()]; ok && j.operation == driver.OperationApply && old.Environment == r.name && !r.governing(old.Unit).Retain {
		if record := r.ledger.get(old.Unit); record != nil && record.Attempt == nil {
			change.Put = append(change.Put, lifecycle.RequireReview(record, fmt.Sprintf("%s has its kind and source, so this may be a rename", j.name())))
		}
	}
	return r.ledger.commit(ctx, change)
}

// settle words the end of an attempt in the job's entry.
func (r *run) settle(j *job, recorded bool, result worker.Result) {
	name, entry := j.name(), j.entry
	entry.Findings = append(entry.Findings, result.Outcome.Warnings...)
	entry.Next = ""
	if result.Failure != nil {
		r.showFailure(j, result.Failure)
	}
	switch record := r.ledger.get(name); {
	case !recorded:
		entry.State, entry.Next = lifecycle.StateUncertain, r.again.String()
		entry.Reasons = append(entry.Reasons, "its outcome could not be recorded; the next run in this clone takes it in")
	case result.Rescued != "":
		entry.State, entry.exit, entry.Next = lifecycle.StateHeld, exitOfState(entry).Worse(ExitFailed), r.pushCommand(record)
		entry.Findings = append(entry.Findings, r.rescuedFinding(record))
	case result.Failure != nil:
	case j.operation == driver.OperationDestroy:
		entry.State = lifecycle.StateRemoved
	default:
		entry.State = lifecycle.StateCurrent
	}
	entry.Findings = entry.Findings.Distinct()
}

func (r *run) showFailure(j *job, failure *driver.Failure) {
	entry := j.entry
	entry.State, entry.Next = lifecycle.StateFailed, r.again.String()
	entry.Findings = append(entry.Findings, failure.Findings...)
	if failure.Uncertain {
		entry.State = lifecycle.StateUncertain
	}
	if failure.NonRetryable || failure.Uncertain && !j.sent.Traits.Repeatable {
		entry.Next = r.recoverCommand(j.name())
	}
	if failure.Findings.Has(receipt.CodeSourceLost) {
		entry.Next = "" // the same command would fail again, and only a person knows which other source will do
	}
}

// failEarly deals with a failure before any effect.
func (r *run) failEarly(ctx context.Context, j *job, failure *driver.Failure) {
	entry := j.entry
	switch {
	case ctx.Err() != nil:
		entry.Reasons = append(entry.Reasons, stoppedFirst)
		return
	case r.preview && j.provisional:
		entry.State = lifecycle.StateDeferred
		entry.Reasons = append(entry.Reasons, "its plan fails while a producer is still pending: "+failure.Findings[0].Message)
		return
	}
	certain := *failure
	certain.Uncertain = false
	r.showFailure(j, &certain)
	// A mistyped --replace is no failure of a unit that is current without it.
	if r.preview || j.current && len(j.replace) > 0 && approval.GuardCode(failure.Findings) == "" {
		return
	}
	record := r.ledger.get(j.name())
	if record == nil {
		record = j.record
	}
	failed := lifecycle.Failed(j.operation, j.inputs.Key, j.sent.Scope, &certain, r.now())
	r.record(ctx, j.name(), lifecycle.Fail(record, failed), string(j.operation)+" failed before any change", describeFailure(failure))
}
