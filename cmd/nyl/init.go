package main

import (
	"github.com/spf13/cobra"

	"nyl/internal/scaffold"
	"nyl/internal/view"
)

func initCommand(a *app) *cobra.Command {
	var o scaffold.Options
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Write nyl.toml and a unit for each root module",
		Long: `Find the root modules below this folder, and write a commented unit for each that
has none. Nothing is overwritten, and what can't be decided is listed with its fix.`,
		Example: "  nyl init --dry-run\n  nyl init --kind OpenTofu",
		Args:    cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) {
			o.Dir = a.dir
			a.show(scaffold.Init(cmd.Context(), a.engine(transcriptFlags{}), o), view.Text)
		},
	}
	cmd.Flags().StringVar((*string)(&o.Kind), "kind", "", "the `KIND` of every unit (default from each module's lock file)")
	cmd.Flags().BoolVar(&o.DryRun, "dry-run", false, "show the files, and write nothing")
	return cmd
}
