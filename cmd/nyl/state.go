package main

import (
	"io"

	"github.com/spf13/cobra"

	"nyl/internal/engine"
	"nyl/internal/repair"
	"nyl/internal/unit"
	"nyl/internal/view"
)

func stateCommand(a *app) *cobra.Command {
	forget := amendCommand(a, &cobra.Command{
		Use:     "forget -u UNIT",
		Short:   "Delete a unit's record, and leave its resources",
		Example: "  nyl state forget -u legacy",
	}, repair.Forget)
	return group("state", "Look after nyl's own state; no resource is touched", stateInitCommand(a), stateMoveCommand(a), forget, stateRescueCommand(a))
}

func stateInitCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "init",
		Short:   "Start shared state in state.repository, and publish any local state",
		Example: "  nyl state init",
		Args:    cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) {
			a.show(repair.InitState(cmd.Context(), a.engine(transcriptFlags{}), a.located(engine.Options{})), view.Text)
		},
	}
}

func stateMoveCommand(a *app) *cobra.Command {
	var o engine.Options
	var to, reason string
	cmd := &cobra.Command{
		Use:               "mv OLD NEW",
		Short:             "Move a unit's record to a new name or another environment",
		Example:           "  nyl state mv db database\n  nyl state mv dns dns -e staging --to-environment global",
		Args:              takes(2),
		ValidArgsFunction: upTo(2, a.completeUnits),
		Run: func(cmd *cobra.Command, args []string) {
			move := repair.MoveOptions{
				Options: a.located(o), From: unit.Name(args[0]), To: unit.Name(args[1]), ToEnvironment: unit.EnvironmentName(to), Reason: reason,
			}
			a.show(repair.Move(cmd.Context(), a.engine(transcriptFlags{}), move), view.Text)
		},
	}
	cmd.Flags().StringVar(&to, "to-environment", "", "move the record to the environment `NAME`")
	addReasonFlag(cmd.Flags(), &reason)
	addLeaseFlag(cmd.Flags(), &o)
	return cmd
}

func stateRescueCommand(a *app) *cobra.Command {
	var o engine.Options
	var identity string
	cmd := &cobra.Command{
		Use:     "rescue -u UNIT --identity FILE",
		Short:   "Decrypt a rescued native state to standard output",
		Example: "  nyl state rescue -u database --identity key.txt > ~/database.tfstate",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch {
			case len(o.Selection.Units) != 1 || identity == "":
				return usageError("state rescue takes one unit and an identity", "for example: "+cmd.Example[2:])
			case isTerminal(a.streams.Out):
				return usageError("a native state holds secrets, so it is not written to a terminal", "redirect it to a private file")
			}
			state, r := repair.RescuedState(cmd.Context(), a.engine(transcriptFlags{}), a.located(o), o.Selection.Units[0], identity)
			a.showValue(r, func(w io.Writer) error {
				if info, err := a.streams.Out.Stat(); err == nil && info.Mode().IsRegular() {
					_ = a.streams.Out.Chmod(0o600) // the shell made it for all to read; not every file system lets us
				}
				_, err := w.Write(state)
				return err
			})
			return nil
		},
	}
	addUnitFlag(cmd.Flags(), &o)
	cmd.Flags().StringVar(&identity, "identity", "", "the `FILE` with the age key of one of rescue.age_recipients")
	return cmd
}
