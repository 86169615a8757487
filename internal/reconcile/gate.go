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

// gate rules on a plan, and asks a person if that can help. It reports whether to apply.
func (r *run) gate(ctx context.Context, j *job, plan driver.Plan, checks []worker.CheckResult) (receipt.Approval, bool) {
	name, entry := j.name(), j.entry
	grant := r.grantFor(ctx, j)
	verdict := approval.Judge(approval.Case{
		Subject: r.subjectOf(j), Plan: plan, Record: j.record, Scope: j.sent.Scope,
		Policy: r.policyOf(j), Objections: objections(checks),
		Rule: j.governing.Approval, Current: j.current, Rewrite: j.rewriteState, EarlierKey: earlierTeardownKey(j), Grant: grant,
		Review: cmp.Or(r.unpushedRescue(j.record), r.renameSuspicion(j), r.sharedLineage(j, plan.State)),
	})
	if verdict.Ruling == approval.Fail {
		j.provisional = false
		r.failEarly(ctx, j, &driver.Failure{Findings: r.withGuardHints(verdict.Findings, name, j.sent)})
		return receipt.Approval{}, false
	}
	r.showPlan(j, plan)
	entry.Findings = append(entry.Findings, verdict.Findings...)
	if lifecycle.AwaitsPush(j.record) {
		warning := r.rescuedFinding(j.record)
		warning.Severity = finding.SeverityWarning
		entry.Findings = append(entry.Findings, warning)
	}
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
	if len(j.record.UnconfirmedCreates()) > 0 {
		subject.UnconfirmedAt = j.record.Revision
	}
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
	from, to := counterpart, lifecycle.Owner{Environment: r.name, Unit: j.name()}
	if j.operation == driver.OperationDestroy {
		from, to = to, from
	}
	return fmt.Sprintf("it has the kind and source of %s, so this may be a rename; if it is, run: %s", counterpart, r.moveCommand(from, to))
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
	if entry.KnownValues = nil; r.preview || j.operation == driver.OperationVerify {
		entry.KnownValues = approval.Known(plan)
	}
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

// explainMismatch plans once more after a mismatch. If that plan differs again,
// no digest will ever match, and a command that approves one would be a dead end.
func (r *run) explainMismatch(ctx context.Context, j *job, first driver.Plan, planned time.Time) {
	name, entry := j.name(), j.entry
	at := slices.IndexFunc(entry.Findings, func(f finding.Finding) bool { return f.Code == approval.CodeDigestMismatch })
	reviewed := r.grantFor(ctx, j).Reviewed
	if at < 0 || first.Opaque || j.operation != driver.OperationApply || reviewed != nil && reviewed.Key != j.inputs.Key {
		return
	}
	r.Observer.Notice(fmt.Sprintf("%s: planning once more, to see whether its plan can repeat", name))
	// Times in plans mostly count whole seconds.
	select {
	case <-time.After(time.Until(planned.Truncate(time.Second).Add(time.Second))):
	case <-ctx.Done():
		return
	}
	again := *j
	again.operation = driver.OperationVerify
	second, failure := r.look(ctx, &again)
	places := approval.Unrepeatable(first, second)
	if failure != nil || places == "" {
		return
	}
	entry.Reasons = append(entry.Reasons, "its plan can't repeat: the next one already differs in "+places)
	entry.Findings[at] = entry.Findings[at].WithHint("this plan can't repeat, since no two plans are alike in %s: %s; "+
		"make that value stable or unknown until apply, or on a terminal run `%s` and answer its question",
		places, cmp.Or(first.Unrepeatable, "a data source or a provider gives a new value each time"), r.command("reconcile").unit(name))
	entry.Next = ""
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.approvable, name)
}
