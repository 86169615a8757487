package main

import (
	"strings"

	"github.com/spf13/cobra"

	"nyl/internal/engine"
	"nyl/internal/repair"
	"nyl/internal/report"
	"nyl/internal/unit"
	"nyl/internal/view"
)

const execName = "exec"

func execCommand(a *app) *cobra.Command {
	var o repair.ExecOptions
	var shown transcriptFlags
	cmd := &cobra.Command{
		Use:   execName + " -u UNIT --reason TEXT -- ARGS",
		Short: "Run terraform or tofu by hand for a held unit",
		Long: `Run terraform or tofu in a held unit's checkout, initialised as in a run, from the
recorded source or from that of --source or --worktree. The call is recorded, and
the unit's next plan needs a reviewed digest. The exit status is the tool's own,
or 125 when nyl refuses.`,
		Example: `  nyl exec -u database --reason "look around" -- state list
  nyl exec -u database --reason backup -- state pull > ~/backup.tfstate
  nyl exec -u database --reason "new bucket" --source HEAD -- init -migrate-state`,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if o.Unit, err = unitAndArguments(cmd, o.Options, args); err != nil {
				return err
			}
			o.Options, o.Args, o.Streams = a.located(o.Options), args, a.streams
			a.showAfterTool(repair.Exec(cmd.Context(), a.engine(shown), o))
			return nil
		},
	}
	flags := cmd.Flags()
	addUnitFlag(flags, &o.Options)
	addReasonFlag(flags, &o.Reason)
	addSourceFlags(flags, &o.Options)
	addLeaseFlag(flags, &o.Options)
	flags.BoolVar(&shown.quiet, "quiet-unit-output", false, "don't show the output of the initialisation")
	return cmd
}

// unitAndArguments returns the one unit of a command that passes its arguments to the unit's tool.
func unitAndArguments(cmd *cobra.Command, o engine.Options, args []string) (unit.Name, error) {
	if cmd.ArgsLenAtDash() != 0 || len(args) == 0 || len(o.Selection.Units) != 1 {
		return "", usageError(cmd.Name()+" takes one unit, and the tool's arguments after --", "for example: nyl "+strings.Replace(cmd.Use, "ARGS", "state list", 1))
	}
	return o.Selection.Units[0], nil
}

// showAfterTool leaves standard output to the tool alone, once that has run.
func (a *app) showAfterTool(r *report.Report) {
	if a.status = r.ExitCode; r.ExitCode == report.ExitRefused {
		a.show(r, view.Text)
	} else {
		a.showFindings(a.withFlagWarnings(r))
	}
}
