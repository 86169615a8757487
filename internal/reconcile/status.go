package reconcile

import (
	"context"
)

// Status says where each selected unit stands, and why. It runs no tool. The
// command is the name to report it under.
func (e *Engine) Status(ctx context.Context, command string, o Options, detailedExitCode bool) *Report {
	return e.inEnvironment(ctx, command, o, func(env *environment) error {
		selected, err := env.survey(ctx)
		if err != nil {
			return err
		}
		for _, name := range selected {
			entry := env.reportOn(name, env.standings[name].Decision)
			env.report.Units[name] = entry
			if detailedExitCode {
				env.report.ExitCode = env.report.ExitCode.worse(exitOfReading(true)(entry))
			}
		}
		env.suggestMoves(ctx)
		env.warnIfDirty()
		return nil
	})
}
