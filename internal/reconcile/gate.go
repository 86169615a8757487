package reconcile

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"nyl/internal/approval"
	"nyl/internal/digest"
	"nyl/internal/driver"
	"nyl/internal/engine"
	"nyl/internal/finding"
	"nyl/internal/job"
	"nyl/internal/lifecycle"
	"nyl/internal/ownership"
	"nyl/internal/receipt"
	"nyl/internal/report"
	"nyl/internal/runner"
)

// gate puts plans to the rules of package approval, and asks a person where that can help.
type gate struct {
	env        *engine.Environment
	neighbours ownership.Neighbours
	consent
}

// decide returns the approval on which a plan is to be applied, or the failure
// of the state guard. With neither, the execution's outcome says why it ends here.
func (g *gate) decide(ctx context.Context, e *execution, plan driver.Plan, checks []runner.CheckResult) (*receipt.Approval, *driver.Failure) {
	j, o := e.job, &e.outcome
	if faults := g.neighbours.Trespass(j.Name(), plan.State); faults != nil {
		return nil, &driver.Failure{Findings: faults}
	}
	target, grant := targetOf(g.env, j), g.grantFor(ctx, e)
	checked, blocking, advice := judgeChecks(j.Checks(g.env.Rules()), checks)
	verdict := approval.Judge(approval.Case{
		Target: target, Plan: plan, Record: j.Record, Scope: j.Sent.Scope, Policy: j.Policy(g.env.Rules()), Objections: blocking,
		Rule: j.Governing.Approval, Current: j.Current, Rewrite: j.RewriteState, EarlierKey: earlierTeardownKey(j), Grant: grant,
		Review: cmp.Or(g.unpushedRescue(j), g.likelyRename(j), g.sharedLineage(j, plan)),
	})
	if verdict.Ruling == approval.Fail {
		return nil, &driver.Failure{Findings: withGuardHints(g.env, verdict.Findings, j)}
	}
	o.plan, o.summary = &plan, report.NewPlanToApprove(target, plan, j.Preview)
	o.summary.Checks = checked
	o.result.Ending, o.result.Changes = lifecycle.EndPlanned, !approval.ChangesNothing(plan, j.RewriteState)
	o.addFindings(slices.Concat(plan.Warnings, advice, verdict.Findings)...)
	if lifecycle.AwaitsPush(j.Record) {
		o.addFindings(g.env.RescueOf(j.Record).Finding().AsWarning())
	}
	passes := verdict.Ruling == approval.Proceed
	switch {
	case verdict.Ruling == approval.Deny:
		o.end(lifecycle.EndDenied, g.denial(j, verdict)...)
	case passes && j.Preview:
	case passes && (!j.Confirm || verdict.Reviewed):
		approved := &receipt.Approval{Digest: verdict.Digest, Reviewed: verdict.Reviewed}
		if verdict.Approved {
			approved.By = grant.By
		}
		return approved, nil
	case !j.Preview && grant.Digest == "" && !grant.Unreviewed && g.confirm(ctx, e):
		o.result.Findings = o.result.Findings.Without(approval.CodeDigestRequired)
		return &receipt.Approval{Digest: verdict.Digest, Reviewed: true, By: g.approver(g.env.Command)}, nil
	default:
		o.end(lifecycle.EndWaiting, cmp.Or(verdict.Reason, "its plan was declined"))
		if differences := grant.Differences(target, plan); len(differences) > 0 {
			o.result.Reasons = append(o.result.Reasons, "it differs from what was reviewed in: "+strings.Join(differences, ", "))
		}
		o.approval = verdict.Wanted().Flag(g.env.Label(j.Name()))
	}
	return nil, nil
}

// confirm shows a plan to the person at the terminal, if there is one, and reports whether the answer was yes.
func (g *gate) confirm(ctx context.Context, e *execution) bool {
	prompter := g.env.Command.Engine.Prompter
	if prompter == nil {
		return false
	}
	planned := *e.turn
	planned.advance(e.outcome)
	return prompter.Confirm(ctx, g.env.ID(planned.name), report.NewUnit(planned.account(g.env)))
}

func (g *gate) grantFor(ctx context.Context, e *execution) approval.Grant {
	if e.unfinished != nil {
		return e.unfinished.grant()
	}
	name := e.job.Name()
	return g.grants.For(approval.Applicant{ID: g.env.ID(name), Operation: e.job.Operation, Used: e.turn.usedDigest, Edited: func(reviewed digest.Digest) bool {
		desired := &g.env.Declared.Unit(ctx, name).Desired
		if reviewed == "" {
			// An older nyl's file doesn't say. What has been applied before needs no review.
			return desired.Edited(g.env.Ledger.Get(name))
		}
		key, err := desired.DeclarationKey()
		return err != nil || key != reviewed
	}})
}

func targetOf(env *engine.Environment, j *job.Job) approval.Target {
	target := approval.Target{Project: env.Command.Project.Config.Name, Environment: env.Name, Unit: j.Name(), Operation: j.Operation, Key: j.Inputs.Key}
	if j.Record.LostApply() || j.Record.Rescue != nil {
		target.UnconfirmedAt = j.Record.Revision
	}
	if j.Operation == driver.OperationVerify {
		// The digest of drift is the one that approves its repair.
		target.Operation = driver.OperationApply
	}
	return target
}

func (g *gate) unpushedRescue(j *job.Job) string {
	if !lifecycle.AwaitsPush(j.Record) {
		return ""
	}
	return "its backend refused a state, so resources may exist that the plan does not know; that state was never pushed, and is " + g.env.RescueOf(j.Record).Where
}

func (g *gate) likelyRename(j *job.Job) string {
	counterpart, ok := g.neighbours.Renames[j.Name()]
	if !ok {
		return ""
	}
	from, to := counterpart, g.env.ID(j.Name())
	if j.Operation == driver.OperationDestroy {
		from, to = to, from
	}
	return fmt.Sprintf("it has the kind and source of %s, so this may be a rename; if it is, run: %s", counterpart, g.env.Command.Commands().Move(from, to))
}

func (g *gate) sharedLineage(j *job.Job, plan driver.Plan) string {
	owner, ok := g.neighbours.OwnerOfLineage(j.Record, plan.State)
	if !ok {
		return ""
	}
	return fmt.Sprintf("its native state has the lineage that %s has on record, so the two may share one state", owner)
}

// denial gives the reasons of a plan that no approval can help.
func (g *gate) denial(j *job.Job, verdict approval.Verdict) (reasons []string) {
	for _, f := range verdict.Findings {
		reasons = append(reasons, f.Message)
	}
	if g.env.Declared.Manifest(j.Name()) == nil {
		reasons = append(reasons, fmt.Sprintf("to change its own policy or checks, declare it again with enabled: false; to leave its resources, run: %s",
			g.env.Line("state", "forget").Unit(j.Name())))
	}
	return reasons
}

// withGuardHints gives the state guard's findings their remedies, which depend on the unit.
func withGuardHints(env *engine.Environment, findings finding.List, j *job.Job) finding.List {
	name, folders := j.Name(), env.Command.Project.Folders
	accept := env.Command.Commands().Recover(env.ID(name)).String()
	if j.Preview {
		accept = "(once reconcile, verify or teardown has recorded this finding)\n" + accept
	}
	record := env.Ledger.Get(name) // a unit is guarded only if it has one
	findings = slices.Clone(findings)
	for i, f := range findings {
		f.Message = folders.InStateDir(f.Message)
		switch {
		case f.Code == approval.CodeStateMissing && record.Sent != nil && record.Sent.Scope != j.Sent.Scope:
			tool := env.Command.Engine.Drivers.HandCommands(j.Record.Kind)
			findings[i] = f.WithHint("the backend changed from %s; to move the state, run:\n%s\n%s\n%s\n%s", folders.RealScope(record.Sent.Scope),
				env.Line("hold").Unit(name).With("--reason", "move the state"),
				env.Line("exec").Unit(name).With("--reason", "move the state", "--source", "HEAD", "--").With(tool.MoveState...),
				env.Line("resume").Unit(name), tool.MoveNote)
		case f.Code == approval.CodeStateMissing:
			findings[i] = f.WithHint("restore the state and run again; or, if the resources are gone too, accept the empty state:\n%s", accept)
		case f.Code == approval.CodeStateReplaced:
			findings[i] = f.WithHint("restore the recorded state and run again; or accept this one, and then review its plan:\n%s", accept)
		}
	}
	return findings
}
