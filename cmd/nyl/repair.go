package main

import (
	"context"

	"github.com/spf13/cobra"

	"nyl/internal/engine"
	"nyl/internal/repair"
	"nyl/internal/report"
	"nyl/internal/view"
)

// amendment is a command that changes the records of the units named with -u, for a reason.
type amendment func(context.Context, *engine.Engine, engine.Options, string) *report.Report

func amendCommand(a *app, cmd *cobra.Command, amend amendment) *cobra.Command {
	var o engine.Options
	var reason string
	cmd.Args, cmd.Annotations = cobra.NoArgs, alsoIn(formatMarkdown)
	cmd.Run = func(cmd *cobra.Command, _ []string) {
		a.show(amend(cmd.Context(), a.engine(transcriptFlags{}), a.located(o), reason), view.Text)
	}
	addUnitFlag(cmd.Flags(), &o)
	addReasonFlag(cmd.Flags(), &reason)
	addRevisionFlag(cmd.Flags(), &o)
	addLeaseFlag(cmd.Flags(), &o)
	return cmd
}

func holdCommand(a *app) *cobra.Command {
	return amendCommand(a, &cobra.Command{
		Use:     "hold -u UNIT --reason TEXT",
		Short:   "Freeze a unit, so that nothing runs it",
		Example: `  nyl hold -u database --reason "failover in progress"`,
	}, repair.Hold)
}

func resumeCommand(a *app) *cobra.Command {
	return amendCommand(a, &cobra.Command{
		Use:     "resume -u UNIT",
		Short:   "Lift a hold",
		Example: "  nyl resume -u database",
	}, repair.Resume)
}

func recoverCommand(a *app) *cobra.Command {
	cmd := amendCommand(a, &cobra.Command{
		Use:   "recover -u UNIT --retry --reason TEXT",
		Short: "Let a failed or uncertain unit run again",
		Long: `Acknowledge a unit's recorded failure or lost attempt, so that the next reconcile
tries it again. It runs nothing itself. If the recorded finding is a missing
native state, it accepts the empty one.`,
		Example: `  nyl recover -u migrate --retry --reason "checked: the migration rolled back"`,
	}, repair.Recover)
	retry := cmd.Flags().Bool("retry", false, "try the unit again in the next run; required")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if !*retry {
			return usageError("recover needs --retry", "it says that the unit may run again; to give a unit up, use nyl state forget")
		}
		return nil
	}
	return cmd
}
