package reconcile

import (
	"cmp"
	"context"

	"nyl/internal/approval"
	"nyl/internal/driver"
	"nyl/internal/finding"
	"nyl/internal/lifecycle"
	"nyl/internal/receipt"
	"nyl/internal/unit"
)

// Verify plans the selected units' recorded sources against reality. It applies
// nothing, and records what it finds if asked to.
func (e *Engine) Verify(ctx context.Context, o Options, record bool) *Report {
	return e.inEnvironment(ctx, "verify", o, func(env *environment) error {
		r := env.newRun(!record)
		names, err := r.prepareVerify(ctx, everyUnit)
		if err == nil && record && len(names) > 0 {
			if err = env.lock(ctx); err == nil {
				names, err = r.prepareVerify(ctx, everyUnit)
			}
		}
		if err != nil {
			return err
		}
		tasks := make([]*task, len(names))
		for i, name := range names {
			tasks[i] = r.newTask(ctx, name, func(ctx context.Context) *UnitReport {
				entry := r.reportOn(name, r.standings[name].Decision)
				r.verify(ctx, r.ledger.get(name), entry)
				return entry
			})
		}
		err = r.execute(ctx, tasks)
		r.conclude(exitOfFinding)
		return err
	})
}

func everyUnit(unit.Name) bool { return true }

// exitOfFinding leaves the exit status to what a check found, unless the unit needs a person anyway.
func exitOfFinding(entry *UnitReport) ExitCode {
	if entry.State == lifecycle.StateUncertain {
		return ExitUncertain
	}
	return ExitDone
}

// prepareVerify reports on the selected units as they stand, and returns those wanted that can be verified.
func (r *run) prepareVerify(ctx context.Context, wanted func(unit.Name) bool) (names []unit.Name, err error) {
	if r.selected, err = r.survey(ctx); err != nil {
		return nil, err
	}
	r.again = r.command(r.report.Command).selecting(r.options.Selection)
	for _, name := range r.selected {
		d := r.standings[name].Decision
		entry := r.reportOn(name, d)
		r.report.Units[name] = entry
		if !wanted(name) {
			continue
		}
		if why := lifecycle.Unverifiable(d, r.ledger.get(name)); why != "" {
			entry.Reasons = append(entry.Reasons, "not verified: "+why)
		} else {
			names = append(names, name)
		}
		if s := r.subject(ctx, name); s != nil && s.findings.HasErrors() {
			entry.exit = ExitError
		}
		if d.State == lifecycle.StateFailed && d.Remedy == lifecycle.RemedyRecover {
			entry.exit = ExitFailed
		}
	}
	return names, r.note(r.checkRecorded(names))
}

// verify checks one unit against reality, and reports whether it has drifted.
func (r *run) verify(ctx context.Context, record *receipt.Record, entry *UnitReport) (drifted bool) {
	if r.halted(ctx) != nil {
		return false
	}
	name, j := record.Name, r.recordedJob(driver.OperationVerify, record, entry)
	plan, failure := r.look(ctx, j)
	if ctx.Err() != nil {
		return false
	}
	found := receipt.Verification{At: r.now(), Failed: failure != nil}
	subject := "verified, no drift"
	switch {
	case failure != nil:
		subject = "verify failed"
		r.showFailure(j, failure)
		entry.State, entry.exit, entry.Next = lifecycle.StateFailed, ExitFailed, r.again.String()
		// The guard's findings are the unit's own, and recover works on the recorded one.
		if approval.GuardCode(failure.Findings) != "" {
			record = lifecycle.Fail(record, lifecycle.Failed(j.operation, j.inputs.Key, j.sent.Scope, failure, found.At))
		}
	case plan.Empty():
		if entry.State == lifecycle.StateDrifted || lifecycle.StateInDoubt(record) && entry.ExecutionKey == j.inputs.Key {
			entry.State, entry.Reasons, entry.Findings, entry.Next = lifecycle.StateCurrent, []string{}, finding.List{}, ""
		}
		r.showPlan(j, plan)
		entry.ChangeDigest, entry.DigestParts, entry.KnownValues = "", nil, nil
	default:
		r.showPlan(j, plan)
		found.Drift = &receipt.Drift{Digest: entry.ChangeDigest, Summary: entry.Changes.String()}
		if plan.Opaque {
			found.Drift.Summary = cmp.Or(firstLine(plan.Text), "its check found drift")
		}
		subject = "drifted: " + found.Drift.Summary
		r.showDrift(name, entry, found.Drift)
	}
	if !r.preview {
		r.record(ctx, name, lifecycle.Verified(record, found), subject, describeFailure(failure))
	}
	return found.Drift != nil
}

// look plans a job, and puts the plan to the state guard alone.
func (r *run) look(ctx context.Context, j *job) (driver.Plan, *driver.Failure) {
	s, err := r.open(ctx, j)
	if err != nil {
		return driver.Plan{}, failureOf(err)
	}
	plan, _, failed := s.Plan()
	r.close(j, s)
	if failed != nil {
		return plan, &driver.Failure{Findings: failed.Failure.Findings}
	}
	if _, fault := approval.Guard(j.record, j.sent.Scope, plan.State); fault != nil {
		return plan, &driver.Failure{Findings: r.withGuardHints(fault, j.name(), j.sent)}
	}
	return plan, nil
}

func (r *run) showDrift(name unit.Name, entry *UnitReport, drift *receipt.Drift) {
	d := lifecycle.Drifted(drift)
	if entry.State.Settled() {
		entry.Reasons, entry.Next = nil, r.nextFor(name, d)
	}
	entry.State, entry.Reasons, entry.exit = d.State, append(entry.Reasons, d.Reasons...), ExitWaiting
}
