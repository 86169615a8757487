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
	approved, ok := r.gate(ctx, j, plan, checks)
	if !ok {
		r.close(j, s)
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
		r.settle(j, r.keep(r.closeAttempt(ctx, begun, worker.Result{Finished: r.now()}, 0)), worker.Result{})
	}
	return &plan
}

func failureOf(err error) *driver.Failure {
	return &driver.Failure{Findings: finding.From(err, finding.Internal)}
}

// gate rules on a plan, and asks a person if that can help. It reports whether to apply.
func (r *run) gate(ctx context.Context, j *job, plan driver.Plan, checks []worker.CheckResult) (receipt.Approval, bool) {
	name, entry := j.name(), j.entry
	grant := r.grantFor(j)
	verdict := approval.Judge(approval.Case{
		Subject: r.subjectOf(j), Plan: plan, Record: j.record, Scope: j.sent.Scope,
		Policy: r.policyOf(j), Objections: objections(checks),
		Rule: j.governing.Approval, Current: j.current, Review: r.renameSuspicion(j), Grant: grant,
	})
	if verdict.Ruling == approval.Fail {
		j.provisional = false
		r.failEarly(ctx, j, &driver.Failure{Findings: r.withGuardHints(verdict.Findings, name, j.sent)})
		return receipt.Approval{}, false
	}
	r.showPlan(j, plan)
	entry.Findings = append(entry.Findings, verdict.Findings...)
	approved := receipt.Approval{Digest: verdict.Digest, Reviewed: verdict.Reviewed}
	mayAsk := !r.preview && r.Prompter != nil && grant.Digest == "" && !grant.Unreviewed
	switch {
	case verdict.Ruling == approval.Deny:
		entry.State, entry.Next = lifecycle.StateBlocked, ""
		for _, f := range verdict.Findings {
			entry.Reasons = append(entry.Reasons, f.Message)
		}
		if r.declaration(name) == nil {
			entry.Reasons = append(entry.Reasons, fmt.Sprintf("to change its own policy or checks, declare it again with enabled: false; to leave its resources, run: %s",
				r.command("state", "forget").unit(name)))
		}
		return approved, false
	case verdict.Ruling == approval.Proceed && (r.preview || !j.confirm || verdict.Reviewed):
		if verdict.Approved {
			approved.By = r.approver()
		}
		return approved, !r.preview
	case mayAsk && r.Prompter.Confirm(ctx, name, entry):
		entry.Findings = withoutCode(entry.Findings, approval.CodeDigestRequired)
		approved.By, approved.Reviewed = r.approver(), true
		return approved, true
	default:
		r.await(j, verdict)
		return approved, false
	}
}

func (r *run) subjectOf(j *job) approval.Subject {
	subject := approval.Subject{Project: r.config.Name, Environment: r.name, Unit: j.name(), Operation: j.operation, Key: j.inputs.Key}
	if j.operation == driver.OperationVerify {
		// The digest of drift is the one that approves its repair.
		subject.Operation = driver.OperationApply
	}
	return subject
}

func (r *run) approver() string {
	if r.approvals.By != "" {
		return r.approvals.By
	}
	return r.operator()
}

func (r *run) renameSuspicion(j *job) string {
	counterpart, ok := r.renames[j.name()]
	if !ok {
		return ""
	}
	return fmt.Sprintf("it has the kind and source of %s, so this may be a rename, for which there is nyl state mv", counterpart)
}

func objections(checks []worker.CheckResult) (findings finding.List) {
	for _, check := range checks {
		if !check.Passed {
			findings = append(findings, finding.Errorf(CodeCheckFailed, "check %q objects: %s", check.Name, strings.TrimSpace(check.Output)).
				WithHint("no approval overrides a check: change the unit, or the check"))
		}
	}
	return findings
}

func withoutCode(findings finding.List, code finding.Code) finding.List {
	kept := finding.List{}
	for _, f := range findings {
		if f.Code != code {
			kept = append(kept, f)
		}
	}
	return kept
}

// showPlan puts a plan into the job's entry.
func (r *run) showPlan(j *job, plan driver.Plan) {
	entry, subject := j.entry, r.subjectOf(j)
	entry.Operation, entry.ExecutionKey, entry.Diff, entry.Inert = subject.Operation, subject.Key, plan.Text, plan.Inert
	entry.ChangeDigest, entry.DigestParts = approval.Digest(subject, plan), approval.Parts(plan)
	entry.Resources, entry.Changes = summarize(plan)
	if plan.State == nil {
		entry.Resources = nil
	}
	entry.Findings = append(entry.Findings, plan.Warnings...)
}

// await leaves a unit waiting, with the command that approves its plan.
func (r *run) await(j *job, verdict approval.Verdict) {
	name, entry := j.name(), j.entry
	if !r.preview || j.operation != driver.OperationDestroy {
		entry.State = lifecycle.StateAwaitingApproval
	}
	if verdict.Ruling == approval.Proceed {
		verdict.Reason = "its plan was declined"
	}
	entry.Reasons = append(entry.Reasons, verdict.Reason)
	if differences := r.grants.differences(name, entry); len(differences) > 0 {
		entry.Reasons = append(entry.Reasons, "it differs from what was reviewed in: "+strings.Join(differences, ", "))
	}
	value := string(name)
	if verdict.ByDigest {
		value += "=" + string(verdict.Digest)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.approvable[name] = value
}

func (r *run) attemptOf(j *job, id receipt.AttemptID, approved receipt.Approval) receipt.Attempt {
	return receipt.Attempt{
		ID: id, Operation: j.operation, Inputs: j.inputs, Approval: approved,
		By: r.operator(), Started: cmp.Or(j.started, r.now()), HoldAfter: j.holdAfter,
	}
}

// apply records the attempt, lets the worker go ahead, and records what came of it.
func (r *run) apply(ctx context.Context, j *job, s *session, plan driver.Plan, approved receipt.Approval) {
	if j.current && plan.Inert && approved.By == "" {
		// Nothing is applied, so the receipt keeps saying who approved what stands.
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
	r.settle(j, r.keep(r.closeAttempt(ctx, begun, result, r.patienceFor(j, result))), result)
}

// patienceFor returns how long a result may wait to share a push with the
// attempt of the unit that takes its place. Bad news never waits.
func (r *run) patienceFor(j *job, result worker.Result) time.Duration {
	if r.store.Shared() && result.Failure == nil && result.Rescued == "" && r.scheduler.makeWay(j.name()) {
		return 500 * time.Millisecond
	}
	return 0
}

const stoppedFirst = "the run stopped before it was applied"

func (r *run) recordIntent(ctx context.Context, j *job, s *session, begun *receipt.Record) error {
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
		entry.State, entry.exit, entry.Next = lifecycle.StateHeld, exitOfState(entry).worse(ExitFailed), ""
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
