package main

import (
	"github.com/spf13/cobra"

	"nyl/internal/engine"
	"nyl/internal/query"
	"nyl/internal/view"
)

func statusCommand(a *app) *cobra.Command {
	var o engine.Options
	var detailed bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show each unit's state, the reason for it, and the command to run next",
		Long:  "Show each unit's state. It runs no tool. -o also takes markdown, prometheus.",
		Example: `  nyl status
  nyl status --all-environments
  nyl status -l tier=app --detailed-exitcode
  nyl status -o prometheus > nyl.prom`,
		Args:        cobra.NoArgs,
		Annotations: alsoIn(formatMarkdown, formatPrometheus),
		Run: func(cmd *cobra.Command, _ []string) {
			a.show(query.Status(cmd.Context(), a.engine(transcriptFlags{}), cmd.Name(), a.located(o), detailed), view.Status)
		},
	}
	addSelectionFlags(cmd.Flags(), &o)
	a.addChoiceFlags(cmd.Flags())
	addSourceFlags(cmd.Flags(), &o)
	cmd.Flags().BoolVar(&detailed, "detailed-exitcode", false, "exit 2 when anything is not current, 3 when a unit failed, 4 when one is uncertain")
	return cmd
}
