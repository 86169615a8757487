package main

import (
	"github.com/spf13/cobra"

	"nyl/internal/reconcile"
	"nyl/internal/report"
)

func (a *app) validateCommand() *cobra.Command {
	var o reconcile.Options
	cmd := &cobra.Command{
		Use:         "validate",
		Short:       "Check the manifests and modules of all environments, without any tool",
		Example:     "  nyl validate\n  nyl validate --source origin/main -o json",
		Args:        cobra.NoArgs,
		Annotations: alsoIn(formatMarkdown),
		Run: func(cmd *cobra.Command, _ []string) {
			a.show(a.engine(transcriptFlags{}).Validate(cmd.Context(), a.located(o)), report.Text)
		},
	}
	addSourceFlags(cmd.Flags(), &o)
	return cmd
}
