package main

import (
	"github.com/spf13/cobra"

	"nyl/internal/engine"
	"nyl/internal/query"
	"nyl/internal/view"
)

func graphCommand(a *app) *cobra.Command {
	var o engine.Options
	cmd := &cobra.Command{
		Use:         "graph",
		Short:       "Show the dependency graph, marked by state",
		Long:        "Show each unit under those that it depends on. -o also takes mermaid, dot, markdown.",
		Example:     "  nyl graph\n  nyl graph -o dot | dot -Tsvg > graph.svg",
		Args:        cobra.NoArgs,
		Annotations: alsoIn(formatMermaid, formatDot, formatMarkdown),
		Run: func(cmd *cobra.Command, _ []string) {
			a.show(query.Status(cmd.Context(), a.engine(transcriptFlags{}), cmd.Name(), a.located(o), false), view.Tree)
		},
	}
	addSelectionFlags(cmd.Flags(), &o)
	a.addChoiceFlags(cmd.Flags())
	addSourceFlags(cmd.Flags(), &o)
	return cmd
}
