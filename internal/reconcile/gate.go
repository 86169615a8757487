package reconcile

import (
	"context"
	"fmt"
	"strings"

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
