package reconcile

import (
	"context"
	"slices"

	"nyl/internal/finding"
	"nyl/internal/lifecycle"
)

// Status says where each selected unit stands, and why. It runs no tool. The
// command is the name to report it under.
func (e *Engine) Status(ctx context.Context, command string, o Options, detailedExitCode bool) *Report {
	return e.inEnvironment(ctx, command, o, func(env *environment) error {
		selected, err := env.survey(ctx)
		if err != nil {
			return err
		}
		leaving := false
		for _, name := range selected {
			d := env.standings[name].Decision
			// With its key known, it is due whatever its producers do; it only has to go after them.
			if d.State == lifecycle.StateDeferred && d.Key != "" {
				d.State = lifecycle.StateDue
			}
			entry := env.reportOn(name, d)
			env.report.Units[name] = entry
			leaving = leaving || d.Action == lifecycle.ActionTeardown
			if s := env.subject(ctx, name); s != nil && s.findings.HasErrors() {
				env.report.ExitCode = env.report.ExitCode.Worse(ExitError)
			}
			if detailedExitCode {
				env.report.ExitCode = env.report.ExitCode.Worse(exitOfReading(true)(entry))
			}
		}
		env.suggestMoves(ctx)
		if leaving {
			env.warnOfRollback(ctx)
		}
		env.warnIfDirty()
		return env.warnOfLeftEnvironments(ctx)
	})
}

// warnOfLeftEnvironments names the other environments that only the state knows:
// no command for a declared one would ever show their units.
func (p *project) warnOfLeftEnvironments(ctx context.Context) error {
	names, err := p.allEnvironments(ctx)
	if err != nil {
		return err
	}
	for _, name := range names {
		if name == p.report.Environment || slices.Contains(p.manifests.EnvironmentNames(), name) {
			continue
		}
		left, err := p.environment(ctx, name)
		if err != nil {
			return err
		}
		live := 0
		for _, r := range left.ledger.all() {
			if r.Sent != nil && !r.Governing.Retain {
				live++
			}
		}
		if live > 0 {
			p.warn(finding.Warnf(CodeEnvironmentLeft, "environment %s is no longer declared, and still has %s", name, count(live, "unit")).
				WithHint("see them with: %s", left.command("status")))
		}
	}
	return nil
}
