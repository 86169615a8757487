package reconcile

import (
	"context"
	"strings"

	"nyl/internal/finding"
	"nyl/internal/lifecycle"
	"nyl/internal/receipt"
	"nyl/internal/unit"
)

// amend runs a command that changes the records of the units named with -u, and no resource.
func (e *Engine) amend(ctx context.Context, command string, o Options, change func(*environment, unit.Name) error) *Report {
	if len(o.Selection.Units) == 0 {
		return NewReport(command).Fail(usagef("%s needs a unit", command).WithHint("name it with -u"))
	}
	return e.inEnvironment(ctx, command, o, func(env *environment) error {
		names := sortedKeys(setOf(o.Selection.Units))
		if err := env.requireKnown(names...); err != nil {
			return err
		}
		if err := env.lock(ctx); err != nil {
			return err
		}
		for _, name := range names {
			if err := change(env, name); err != nil {
				return err
			}
		}
		for _, name := range names {
			if env.requireKnown(name) == nil {
				env.report.Units[name] = env.reportOn(name, env.stand(ctx, name).Decision)
			}
		}
		return nil
	})
}

func requireReason(command, reason string) error {
	if strings.TrimSpace(reason) == "" {
		return usagef("%s needs a reason, for the audit trail", command).WithHint("give one with --reason")
	}
	return nil
}

func (p *project) noteOf(reason string) receipt.Note {
	return receipt.Note{By: p.operator(), Reason: reason, At: p.now()}
}

// Hold freezes units, even ones that never ran.
func (e *Engine) Hold(ctx context.Context, o Options, reason string) *Report {
	if err := requireReason("hold", reason); err != nil {
		return NewReport("hold").Fail(err)
	}
	return e.amend(ctx, "hold", o, func(env *environment, name unit.Name) error { return env.hold(ctx, name, env.noteOf(reason)) })
}

func (e *environment) hold(ctx context.Context, name unit.Name, note receipt.Note) error {
	if err := e.requireKnown(name); err != nil {
		return err
	}
	r := e.ledger.get(name)
	if r == nil {
		r = lifecycle.Fresh(e.declared.Units[name], newUID())
	}
	return e.ledger.put(ctx, name, lifecycle.Hold(r, note), "held", reasonLine(note.Reason))
}

// Resume lifts units' holds.
func (e *Engine) Resume(ctx context.Context, o Options, reason string) *Report {
	return e.amend(ctx, "resume", o, func(env *environment, name unit.Name) error {
		if err := env.guardProtected(ctx); err != nil {
			return err
		}
		r := env.ledger.get(name)
		waives := lifecycle.AwaitsPush(r) && strings.TrimSpace(reason) != ""
		if r == nil || r.Hold == nil && !waives {
			env.report.Sayf("%s is not held", name)
			return nil
		}
		next, subject := lifecycle.Resume(r), "resumed"
		if waives {
			env.sayRescueWaived(r)
			next, subject = lifecycle.WaiveRescue(next), "resumed, without its rescued state"
		} else if lifecycle.AwaitsPush(r) {
			env.warn(env.rescuedFinding(next))
		}
		return env.ledger.put(ctx, name, next, subject, reasonLine(reason))
	})
}

func reasonLine(reason string) string {
	if reason == "" {
		return ""
	}
	return "Reason: " + oneLine(reason)
}

// Recover lets failed or uncertain units run again. It runs nothing itself.
func (e *Engine) Recover(ctx context.Context, o Options, reason string) *Report {
	if err := requireReason("recover", reason); err != nil {
		return NewReport("recover").Fail(err)
	}
	return e.amend(ctx, "recover", o, func(env *environment, name unit.Name) error {
		if err := env.guardProtected(ctx); err != nil {
			return err
		}
		r := env.ledger.get(name)
		if !lifecycle.Recoverable(r) {
			return finding.Errorf(CodeUnitState, "%s has no recorded failure to recover from", name).
				WithHint("a lost state can be accepted only after reconcile or verify has found it missing")
		}
		next := lifecycle.Recover(r, env.noteOf(reason))
		subject := "recovered"
		if code := next.Acknowledgement.Finding; code != "" {
			subject += ", accepting " + string(code)
		}
		return env.ledger.put(ctx, name, next, subject, reasonLine(reason))
	})
}

func (e *environment) sayRescueWaived(r *receipt.Record) {
	where, _ := e.rescuePlan(r)
	e.warn(finding.Warnf(CodeStateRescued, "%s goes on without its rescued state, which is %s", r.Name, where).
		WithHint("its next plan needs a review; look for resources that it would create a second time"))
}
