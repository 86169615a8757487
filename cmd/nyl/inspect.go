package main

import (
	"github.com/spf13/cobra"

	"nyl/internal/query"
)

const inspectName = "inspect"

func inspectCommand(a *app) *cobra.Command {
	var o query.InspectOptions
	var shown transcriptFlags
	cmd := &cobra.Command{
		Use:   inspectName + " -u UNIT -- ARGS",
		Short: "Run a terraform or tofu command that only reads a unit's state",
		Long: `Run one of these for a unit, initialised as in a run, from the working tree: state
list, state show, state pull, show, output, console, plan, validate, test, graph,
providers and providers schema. The command takes no lock, uses read credentials
and records nothing. Standard output is the tool's own, and is not masked. The
exit status is the tool's too, or 125 when nyl refuses.`,
		Example: `  nyl inspect -u database -- state list
  nyl inspect -u database -- console
  nyl inspect -u database --debug-log ~/plan.log -- plan -refresh=false`,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if o.Unit, err = unitAndArguments(cmd, o.Options, args); err != nil {
				return err
			}
			if err := a.debugLog.create(); err != nil {
				return err
			}
			o.Options, o.Args, o.Streams = a.located(o.Options), args, a.streams
			a.showAfterTool(query.Inspect(cmd.Context(), a.engine(shown), o))
			return nil
		},
	}
	flags := cmd.Flags()
	addUnitFlag(flags, &o.Options)
	addRevisionFlag(flags, &o.Options)
	a.debugLog.addFlag(flags)
	flags.BoolVar(&shown.quiet, "quiet-unit-output", false, "don't show the output of the initialisation")
	return cmd
}
