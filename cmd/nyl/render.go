package main

import (
	"github.com/spf13/cobra"

	"nyl/internal/query"
	"nyl/internal/view"
)

func renderCommand(a *app) *cobra.Command {
	var o query.RenderOptions
	cmd := &cobra.Command{
		Use:   "render -u UNIT --out DIR",
		Short: "Write a unit's module as its tool would see it, less all secrets",
		Long: `Write a unit's files into a new folder, with the generated files, the backend's
settings and the variables: for editors, for linters, or to run the tool without
nyl. Secrets, sensitive variables and external files are left out.`,
		Example: "  nyl render -u database --out ~/database",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if len(o.Options.Selection.Units) != 1 || o.Out == "" {
				return usageError("render takes one unit, and a folder to write to", "for example: nyl render -u UNIT --out DIR")
			}
			o.Options, o.Unit = a.located(o.Options), o.Options.Selection.Units[0]
			a.show(query.Render(cmd.Context(), a.engine(transcriptFlags{}), o), view.Text)
			return nil
		},
	}
	addUnitFlag(cmd.Flags(), &o.Options)
	addRevisionFlag(cmd.Flags(), &o.Options)
	cmd.Flags().Var((*given)(&o.Out), "out", "write into `DIR`, which must be new or empty")
	return cmd
}
