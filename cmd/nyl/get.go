package main

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"nyl/internal/digest"
	"nyl/internal/engine"
	"nyl/internal/project"
	"nyl/internal/query"
	"nyl/internal/report"
	"nyl/internal/unit"
	"nyl/internal/view"
)

func getCommand(a *app) *cobra.Command {
	return group("get", "Print recorded values, for scripts",
		getValueCommand(a, &cobra.Command{
			Use: "output UNIT/NAME", Short: "Print one output: a string bare, anything else as JSON", Example: "  nyl get output network/vpcId",
		}, query.GetOutput, a.completeOutputs),
		getOutputsCommand(a),
		getValueCommand(a, &cobra.Command{
			Use: "artifact UNIT/NAME", Short: "Print one artifact, or a part of it", Example: "  nyl get artifact web-image/image --pointer /reference",
		}, query.GetArtifact, a.completeArtifacts),
		getValueCommand(a, &cobra.Command{
			Use: "unit UNIT", Short: "Print a unit's record, with its state", Example: "  nyl get unit network --pointer /receipt/approval",
		}, query.GetUnit, a.completeUnits),
		getEnvironmentsCommand(a),
	)
}

func getEnvironmentsCommand(a *app) *cobra.Command {
	var o engine.Options
	cmd := &cobra.Command{
		Use:     "environments",
		Short:   "List the declared environments, and those that are only in the state",
		Example: "  nyl get environments\n  nyl get environments -o json",
		Args:    cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) {
			listed, r := query.GetEnvironments(cmd.Context(), a.engine(transcriptFlags{}), a.located(o))
			a.showValue(r, func(w io.Writer) error {
				if a.output == formatJSON {
					return view.EnvironmentsJSON(w, listed)
				}
				return view.Environments(w, listed, styleOf(a.streams.Out))
			})
		},
	}
	addRevisionFlag(cmd.Flags(), &o)
	return cmd
}

func addGetFlags(cmd *cobra.Command, o *query.GetOptions) {
	addSourceFlags(cmd.Flags(), &o.Options)
	cmd.Flags().BoolVar(&o.AllowStale, "allow-stale", false, "print the last recorded value though its unit is not current")
}

type getter func(context.Context, *engine.Engine, query.GetOptions, string) (digest.Value, *report.Report)

func getValueCommand(a *app, cmd *cobra.Command, get getter, complete cobra.CompletionFunc) *cobra.Command {
	var o query.GetOptions
	cmd.Args, cmd.ValidArgsFunction = takes(1), upTo(1, complete)
	cmd.Run = func(cmd *cobra.Command, args []string) {
		o.Options = a.located(o.Options)
		value, r := get(cmd.Context(), a.engine(transcriptFlags{}), o, args[0])
		a.showValue(r, func(w io.Writer) error {
			if a.output == formatJSON {
				return view.ValueJSON(w, value)
			}
			return view.Value(w, value)
		})
	}
	addGetFlags(cmd, &o)
	cmd.Flags().StringVar(&o.Pointer, "pointer", "", "print only the part at this JSON `POINTER`")
	return cmd
}

func getOutputsCommand(a *app) *cobra.Command {
	var o query.GetOptions
	cmd := &cobra.Command{
		Use:               "outputs [UNIT]",
		Short:             "Print the outputs of all units, or of some",
		Long:              "Print recorded outputs. In JSON they are keyed by unit, unless UNIT is given. -o also takes dotenv.",
		Example:           "  nyl get outputs -o json\n  nyl get outputs -u network -o dotenv > network.env",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: upTo(1, a.completeUnits),
		Annotations:       alsoIn(formatDotenv),
		Run: func(cmd *cobra.Command, args []string) {
			o.Options = a.located(o.Options)
			for _, name := range args {
				o.Options.Selection = project.Selection{Units: []unit.Name{unit.Name(name)}}
			}
			outputs, r := query.GetOutputs(cmd.Context(), a.engine(transcriptFlags{}), o)
			a.showValue(r, func(w io.Writer) error {
				switch {
				case a.output == formatDotenv:
					return view.Dotenv(w, outputs)
				case a.output == formatText:
					return view.Outputs(w, outputs)
				case len(args) > 0:
					return view.ValueJSON(w, outputs.Field(args[0]))
				default:
					return view.ValueJSON(w, outputs)
				}
			})
		},
	}
	addGetFlags(cmd, &o)
	addSelectionFlags(cmd.Flags(), &o.Options)
	return cmd
}
