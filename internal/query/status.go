// Package query carries out the commands that only look. They take no lock, run no tool and write nothing.
package query

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"nyl/internal/engine"
	"nyl/internal/finding"
	"nyl/internal/lifecycle"
	"nyl/internal/ownership"
	"nyl/internal/report"
	"nyl/internal/unit"
)

// Status says where each selected unit stands, and why. It runs no tool. The
// command is the name to report it under.
func Status(ctx context.Context, e *engine.Engine, command string, o engine.Options, detailedExitCode bool) *report.Report {
	return e.InEnvironments(ctx, command, o, func(all engine.Environments) error {
		c, shown := all.Command(), false
		for _, env := range all {
			err := statusOf(ctx, env, detailedExitCode)
			c.Stop(env.Name, err)
			shown = shown || err == nil
		}
		if !shown {
			return nil
		}
		return c.WarnOfLeftEnvironments(ctx, all[0].Name)
	})
}

func statusOf(ctx context.Context, env *engine.Environment, detailedExitCode bool) error {
	selected, err := env.Survey.All(ctx)
	if err != nil {
		return err
	}
	leaves := func(name unit.Name) bool { return env.Survey.Of(ctx, name).Decision.Action == lifecycle.ActionTeardown }
	refused := slices.ContainsFunc(selected, leaves) && env.Source.WarnOfRollback(ctx)
	result, renames := env.Report(), ownership.Renames(ctx, env, nil)
	// Only status itself reads other environments' histories.
	judges := env.Command.Name == "status" && !env.Command.Options.Offline
	towardsProof := sync.OnceValue(func() string { return env.Promotion.Detour(ctx).String() })
	for _, name := range selected {
		account := env.Account(name, env.Survey.Of(ctx, name).Decision.AtRest())
		if refused {
			account = account.WithoutAdviceToApply()
		} else if renamed, ok := renames[name]; ok {
			account = account.WithAdviceToMove(renamed, env.Command.Commands().Move(env.ID(name), renamed))
		}
		if judges && advisesApplying(env, account) {
			account.Next = cmp.Or(towardsProof(), account.Next)
		}
		result.Units[name] = report.NewUnit(account)
		if env.Survey.Unreadable(ctx, name) {
			result.ExitCode = result.ExitCode.Worse(report.ExitError)
		}
		if detailedExitCode {
			result.ExitCode = result.ExitCode.Worse(account.Exit(report.ExitOfReading(true)))
		}
	}
	env.Source.WarnIfDirty()
	if judges {
		// Its units are told of all the same, so what is wrong with another environment only warns.
		result.Lag, err = env.Promotion.Lag(ctx)
		result.Warn(finding.From(err, finding.Internal)...)
	}
	return nil
}

// advisesApplying reports whether a unit's next command would take this commit into its environment.
func advisesApplying(env *engine.Environment, a report.Account) bool {
	d := a.Decision
	return (d.State == lifecycle.StateDue || d.State == lifecycle.StatePendingTeardown || d.WaitsForProducer()) &&
		strings.HasPrefix(a.Next, env.Line("reconcile").String()+" ")
}
