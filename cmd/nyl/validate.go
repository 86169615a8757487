package main

import (
	"github.com/spf13/cobra"

	"nyl/internal/engine"
	"nyl/internal/query"
	"nyl/internal/view"
)

func validateCommand(a *app) *cobra.Command {
	var o engine.Options
	cmd := &cobra.Command{
		Use:         "validate",
		Short:       "Check the manifests and modules of all environments, without any tool",
		Example:     "  nyl validate\n  nyl validate --source origin/main -o json",
		Args:        cobra.NoArgs,
		Annotations: alsoIn(formatMarkdown),
		Run: func(cmd *cobra.Command, _ []string) {
			a.show(query.Validate(cmd.Context(), a.engine(transcriptFlags{}), a.located(o)), view.Text)
		},
	}
	addSourceFlags(cmd.Flags(), &o)
	return cmd
}
