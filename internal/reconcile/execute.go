package reconcile

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"nyl/internal/approval"
	"nyl/internal/driver"
	"nyl/internal/engine"
	"nyl/internal/finding"
	"nyl/internal/job"
	"nyl/internal/ledger"
	"nyl/internal/lifecycle"
	"nyl/internal/receipt"
	"nyl/internal/runner"
	"nyl/internal/unit"
)

// executor carries out jobs: it plans, asks the gate, applies, and records what happened.
type executor struct {
	env      *engine.Environment
	graph    *graph
	gate     *gate
	launcher *job.Launcher
	// renaming keeps the units of suspected renames from writing at once: the
	// new one rewrites the old one's record, and must start from the latest.
	renaming sync.Mutex
	// halt is why nothing more may start.
	halt atomic.Pointer[error]
}

// halted returns why nothing more may start, or nil.
func (x *executor) halted(ctx context.Context) error {
	if halt := x.halt.Load(); halt != nil {
		return *halt
	}
	if x.env.Ledger.LeaseLost() {
		return finding.Errorf(receipt.CodeLeaseLost, "this run lost its lease on %s, so it started nothing more", x.env.Name).
			WithHint("see where things stand with: %s", x.env.Line("status"))
	}
	return ctx.Err()
}

// haltOn halts the run on an error, and reports whether there was one. After a
// failed write, whatever the run did next could not be written down either.
func (x *executor) haltOn(err error) bool {
	if err != nil {
		x.halt.CompareAndSwap(nil, &err)
	}
	return err != nil
}

// execution is a job on its way.
type execution struct {
	job *job.Job
	// turn is where its unit stood before. It is only read.
	turn    *turn
	running job.Running
	outcome outcome
	// unfinished is set once an apply has failed, and is being retried.
	unfinished *interruptedApply
	// created is the addresses of the objects that its failed applies did create.
	created []string
}

// plan starts a job and plans it, as often as its retry allows. After a failure its session is closed.
func (x *executor) plan(ctx context.Context, e *execution) (plan driver.Plan, checks []runner.CheckResult, failure *driver.Failure) {
	for again := true; again; again = x.awaitRetry(ctx, e, failure) {
		var err error
		if e.running, err = x.launcher.Start(ctx, e.job); err != nil {
			failure = &driver.Failure{Findings: finding.From(err, finding.Internal)}
		} else if plan, checks, failure = e.running.Session.Plan(); failure != nil {
			x.close(e)
		}
	}
	return plan, checks, x.locate(e.job, failure)
}

// locate gives a failure's findings the lines of the manifest's fields that they name.
func (x *executor) locate(j *job.Job, failure *driver.Failure) *driver.Failure {
	if u := x.env.Declared.Manifest(j.Name()); u != nil && failure != nil {
		for i, f := range failure.Findings {
			if f.Field != "" {
				failure.Findings[i] = u.Locate(finding.List{f})[0]
			}
		}
	}
	return failure
}

// close ends a job's session, and returns a state that it rescued. If that can't be had, the run halts.
func (x *executor) close(e *execution) (rescued []byte, ok bool) {
	if e.running.Session == nil {
		return nil, true
	}
	remains, err := e.running.Session.Close()
	e.outcome.addFindings(remains.Warnings...)
	return remains.Rescued, !x.haltOn(err)
}

// perform plans a job, puts the plan to the gate, and applies it if it may.
func (x *executor) perform(ctx context.Context, j *job.Job, t *turn) outcome {
	e := &execution{job: j, turn: t, outcome: newOutcome(j)}
	if j.Operation == driver.OperationDestroy && j.Sent.Traits.Remains != "" {
		x.abandon(ctx, e)
		return e.outcome
	}
	for x.attempt(ctx, e) {
	}
	if e.unfinished != nil && e.outcome.result.Ending == lifecycle.EndApplied {
		e.outcome.summary = e.unfinished.summary // the attempts together have applied all of it
	}
	return e.outcome
}

// attempt takes a job from its plan to its result, and reports whether another attempt is to follow.
func (x *executor) attempt(ctx context.Context, e *execution) (again bool) {
	plan, checks, failure := x.plan(ctx, e)
	if failure != nil {
		x.failEarly(ctx, e, failure)
		return false
	}
	planned := time.Now()
	if e.job.Adopt && !plan.Inert {
		e.job.Preview = true
	}
	if address, again := e.recreates(plan); again {
		x.giveUp(e, "the new plan would change "+address+", which the failed apply has just created")
		return false
	}
	approved, ok := x.passGate(ctx, e, plan, checks)
	switch ending := e.outcome.result.Ending; {
	case e.unfinished != nil && ending == lifecycle.EndWaiting:
		x.giveUp(e, "the new plan does more than finish the one that was being applied")
		return false
	case e.unfinished != nil && ending == lifecycle.EndDenied:
		x.giveUp(e, "a policy or a check objects to the new plan")
		return false
	case !ok:
		x.close(e)
		x.explainMismatch(ctx, e, planned)
		return false
	}
	x.apply(ctx, e, plan, approved)
	return x.retryApply(ctx, e, plan, approved)
}

// passGate reports whether a plan is to be applied, and on whose word.
func (x *executor) passGate(ctx context.Context, e *execution, plan driver.Plan, checks []runner.CheckResult) (receipt.Approval, bool) {
	if faults := unreplaced(e.job, plan); faults != nil {
		e.outcome.end(lifecycle.EndRefused)
		e.outcome.addFindings(faults...)
		return receipt.Approval{}, false
	}
	approved, failure := x.gate.decide(ctx, e, plan, checks)
	if failure != nil {
		// A state that is missing is so whatever the producers do.
		e.job.Provisional = false
		x.failEarly(ctx, e, failure)
	}
	switch {
	case approved == nil:
		return receipt.Approval{}, false
	case e.unfinished != nil:
		return e.unfinished.approved, true
	default:
		return *approved, true
	}
}

// unreplaced finds the addresses of --replace that a plan leaves alone: the tools pass over a misspelt one.
func unreplaced(j *job.Job, plan driver.Plan) (faults finding.List) {
	for _, address := range j.Replace {
		if !slices.ContainsFunc(plan.Changes, func(change driver.Change) bool { return change.Address == address }) {
			faults = append(faults, finding.Usagef("--replace names %s, but %s has no such resource; nothing was applied", address, j.Name()).
				WithHint("give the whole address of one instance, with its module and its index"))
		}
	}
	return faults
}

// abandon ends a unit that has no teardown. It passes the gate like any other.
func (x *executor) abandon(ctx context.Context, e *execution) {
	j := e.job
	plan := driver.Plan{Warnings: finding.List{finding.Warnf(CodeTeardownRemains, "%s has no teardown: %s", j.Name(), j.Sent.Traits.Remains)}}
	if approved, ok := x.passGate(ctx, e, plan, nil); ok && x.withdraw(ctx, e) {
		now := x.env.Command.Engine.Stamp()
		e.running.Attempt.ID, e.running.Started, e.outcome.executed = receipt.AttemptID(receipt.NewUID()), now, true
		x.finish(ctx, e, x.begin(e, plan, approved), runner.Result{End: lifecycle.End{At: now}})
	}
}

// begin returns the unit's record with this attempt open.
func (x *executor) begin(e *execution, plan driver.Plan, approved receipt.Approval) *receipt.Record {
	j := e.job
	if j.Current && approval.ChangesNothing(plan, j.RewriteState) && approved.By == "" {
		// No resource changes, so the receipt keeps saying who approved what stands.
		approved = j.Record.Receipt.Approval
	}
	return lifecycle.Begin(lifecycle.FollowOutputs(j.Record, x.gate.neighbours.SensitiveReads(x.env, j.Name(), j.Sent.Spec.Outputs)), receipt.Attempt{
		ID: e.running.Attempt.ID, Operation: j.Operation, Inputs: j.Inputs, Approval: approved,
		By: x.env.Command.Operator(), Started: e.running.Started, HoldAfter: j.HoldAfter, Job: e.running.Attempt.Job,
	}, j.Sent, plan)
}

// apply records the attempt, lets the tool go ahead, and records what came of it.
func (x *executor) apply(ctx context.Context, e *execution, plan driver.Plan, approved receipt.Approval) {
	if !plan.Inert && len(e.job.Sent.Spec.Hooks.BeforeApply) > 0 && x.halted(ctx) == nil {
		if failure := e.running.Session.Ready(); failure != nil {
			x.close(e)
			x.failEarly(ctx, e, x.locate(e.job, failure))
			return
		}
	}
	if !x.withdraw(ctx, e) {
		return
	}
	begun := x.begin(e, plan, approved)
	if x.halted(ctx) != nil || !plan.Inert && x.haltOn(x.recordIntent(ctx, e, begun)) {
		x.close(e)
		e.outcome.end(lifecycle.EndStopped)
		return
	}
	e.outcome.executed = true
	result := e.running.Session.Apply()
	var closed bool
	switch result.Rescued, closed = x.close(e); {
	case !closed:
		e.outcome.result.Ending, e.outcome.result.Failure = lifecycle.EndUnrecorded, result.End.Failure
	case plan.Inert && result.End.Failure != nil:
		x.env.Command.Runner.Discard(e.running.Attempt)
		x.failEarly(ctx, e, result.End.Failure)
	default:
		x.finish(ctx, e, begun, result)
	}
}

func (x *executor) recordIntent(ctx context.Context, e *execution, begun *receipt.Record) error {
	j := e.job
	defer x.excludeCounterpart(j.Name())()
	e.running.Session.Intend()
	intent := ledger.Intent{Begun: begun, Reasons: e.turn.decision.Reasons, Plan: e.outcome.summary.Changes.String()}
	// Once the new unit has run, nothing else would show that the old one's teardown is suspect.
	if old, ok := x.gate.neighbours.Renames[j.Name()]; ok && j.Operation == driver.OperationApply && old.Environment == x.env.Name && !x.env.Governing(old.Unit).Retain {
		if record := x.env.Ledger.Get(old.Unit); record != nil && record.Attempt == nil {
			intent.Others = append(intent.Others, lifecycle.RequireReview(record, fmt.Sprintf("%s has its kind and source, so this may be a rename", j.Name())))
		}
	}
	return x.env.Attempts().Open(ctx, intent)
}

func (x *executor) excludeCounterpart(name unit.Name) (release func()) {
	if _, suspected := x.gate.neighbours.Renames[name]; !suspected {
		return func() {}
	}
	x.renaming.Lock()
	return x.renaming.Unlock
}

// resultPatience is how long a success may wait to share a push with the attempt
// of the unit that takes its place.
const resultPatience = 500 * time.Millisecond

// finish records the end of an attempt.
func (x *executor) finish(ctx context.Context, e *execution, begun *receipt.Record, result runner.Result) {
	defer x.excludeCounterpart(e.job.Name())()
	result.End.Adopted = e.job.Adopt
	end, o := result.End, &e.outcome
	var patience time.Duration
	if x.env.Store.Shared() && end.Failure == nil && result.Rescued == nil && x.graph.scheduler.MakeWay(x.env.ID(begun.Name)) {
		patience = resultPatience
	}
	o.addFindings(end.Outcome.Warnings...)
	o.result.Failure, e.created = end.Failure, append(e.created, end.Outcome.Created...)
	switch {
	case x.haltOn(x.env.Attempts().Close(ctx, begun, result, patience)):
		o.end(lifecycle.EndUnrecorded)
	case result.Rescued != nil:
		o.end(lifecycle.EndRescued)
	case end.Failure != nil:
		o.end(lifecycle.EndFailed)
	default:
		o.end(lifecycle.EndApplied)
	}
}

// failEarly deals with a failure before any effect.
func (x *executor) failEarly(ctx context.Context, e *execution, failure *driver.Failure) {
	j, o := e.job, &e.outcome
	switch {
	case ctx.Err() != nil:
		o.end(lifecycle.EndStopped)
		return
	case j.Preview && j.Provisional:
		o.end(lifecycle.EndDeferred, "its plan fails while a producer is still pending: "+failure.Findings[0].Message)
		return
	}
	certain := &driver.Failure{Findings: failure.Findings, NonRetryable: failure.NonRetryable, Transient: failure.Transient}
	o.result.Ending, o.result.Failure = lifecycle.EndFailed, certain
	// A mistyped --replace is no failure of a unit that is current without it.
	if j.Preview || j.Adopt || j.Current && len(j.Replace) > 0 && approval.GuardCode(failure.Findings) == "" {
		return
	}
	failed := lifecycle.Failed(j.Operation, j.Inputs.Key, j.Sent.Scope, certain, x.env.Command.Engine.Stamp())
	next := lifecycle.Fail(cmp.Or(x.env.Ledger.Get(j.Name()), j.Record), failed)
	x.haltOn(x.env.Ledger.Put(ctx, j.Name(), next, string(j.Operation)+" failed before any change", ledger.DescribeFailure(failure)))
}
