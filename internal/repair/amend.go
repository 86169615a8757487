// Package repair carries out the commands with which a person mends one unit or
// nyl's own state. They run no graph, and each is recorded with who gave it.
package repair

import (
	"context"
	"maps"
	"slices"
	"strings"

	"nyl/internal/engine"
	"nyl/internal/finding"
	"nyl/internal/ledger"
	"nyl/internal/lifecycle"
	"nyl/internal/report"
	"nyl/internal/runner"
	"nyl/internal/unit"
)

// amend runs a command that changes the records of the units named with -u, and no resource.
func amend(ctx context.Context, e *engine.Engine, command string, o engine.Options, change func(*engine.Environment, unit.Name) error) *report.Report {
	if len(o.Selection.Units) == 0 {
		return report.New(command).Fail(finding.Usagef("%s needs a unit", command).WithHint("name it with -u"))
	}
	return e.InEnvironment(ctx, command, o, func(env *engine.Environment) error {
		names := slices.Sorted(maps.Keys(unit.SetOf(o.Selection.Units)))
		if err := env.RequireKnown(names...); err != nil {
			return err
		}
		if err := env.Lock(ctx); err != nil {
			return err
		}
		for _, name := range names {
			if err := change(env, name); err != nil {
				return err
			}
		}
		for _, name := range names {
			if env.RequireKnown(name) == nil {
				env.Command.Report.Units[name] = report.NewUnit(env.Account(name, env.Survey.Of(ctx, name).Decision))
			}
		}
		return nil
	})
}

func requireReason(command, reason string) error {
	if strings.TrimSpace(reason) == "" {
		return finding.Usagef("%s needs a reason, for the audit trail", command).WithHint("give one with --reason")
	}
	return nil
}

// Hold freezes units, even ones that never ran.
func Hold(ctx context.Context, e *engine.Engine, o engine.Options, reason string) *report.Report {
	if err := requireReason("hold", reason); err != nil {
		return report.New("hold").Fail(err)
	}
	return amend(ctx, e, "hold", o, func(env *engine.Environment, name unit.Name) error {
		return env.Hold(ctx, name, env.Command.Note(reason))
	})
}

// Resume lifts units' holds.
func Resume(ctx context.Context, e *engine.Engine, o engine.Options, reason string) *report.Report {
	return amend(ctx, e, "resume", o, func(env *engine.Environment, name unit.Name) error {
		if err := env.Source.RequireProtected(ctx); err != nil {
			return err
		}
		r := env.Ledger.Get(name)
		waives := lifecycle.AwaitsPush(r) && strings.TrimSpace(reason) != ""
		if r == nil || r.Hold == nil && !waives {
			env.Command.Report.Sayf("%s is not held", name)
			return nil
		}
		next, subject := lifecycle.Resume(r), "resumed"
		if waives {
			env.Command.Report.Warn(waiverWarning(env.RescueOf(r)))
			next, subject = lifecycle.WaiveRescue(next), "resumed, without its rescued state"
		} else if lifecycle.AwaitsPush(r) {
			env.Command.Report.Warn(env.RescueOf(next).Finding())
		}
		return env.Ledger.Put(ctx, name, next, subject, ledger.ReasonLine(reason))
	})
}

// Recover lets failed or uncertain units run again. It runs nothing itself.
func Recover(ctx context.Context, e *engine.Engine, o engine.Options, reason string) *report.Report {
	if err := requireReason("recover", reason); err != nil {
		return report.New("recover").Fail(err)
	}
	o.Recovers = true
	return amend(ctx, e, "recover", o, func(env *engine.Environment, name unit.Name) error {
		if err := env.Source.RequireProtected(ctx); err != nil {
			return err
		}
		r := env.Ledger.Get(name)
		if !lifecycle.Recoverable(r) {
			return finding.Errorf(engine.CodeUnitState, "%s has no recorded failure to recover from", name).
				WithHint("a lost state can be accepted only after reconcile or verify has found it missing")
		}
		next := lifecycle.Recover(r, env.Command.Note(reason))
		subject := "recovered"
		if code := next.Acknowledgement.Finding; code != "" {
			subject += ", accepting " + string(code)
		}
		return env.Ledger.Put(ctx, name, next, subject, ledger.ReasonLine(reason))
	})
}

func waiverWarning(r engine.Rescue) finding.Finding {
	return finding.Warnf(runner.CodeStateRescued, "%s goes on without its rescued state, which is %s", r.Unit, r.Where).
		WithHint("its next plan needs a review; look for resources that it would create a second time")
}
