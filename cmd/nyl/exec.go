package main

import (
	"github.com/spf13/cobra"

	"nyl/internal/repair"
	"nyl/internal/report"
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
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.ArgsLenAtDash() != 0 || len(args) == 0 || len(o.Options.Selection.Units) != 1 {
				return usageError("exec takes one unit, and the tool's arguments after --", "for example: nyl exec -u UNIT --reason TEXT -- state list")
			}
			o.Options, o.Unit, o.Args, o.Streams = a.located(o.Options), o.Options.Selection.Units[0], args, a.streams
			r := repair.Exec(cmd.Context(), a.engine(shown), o)
			// Standard output is the tool's alone, once it has run.
			if a.status = r.ExitCode; r.ExitCode == report.ExitRefused {
				a.show(r, view.Text)
			} else {
				a.showFindings(r)
			}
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
