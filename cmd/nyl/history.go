package main

import (
	"github.com/spf13/cobra"

	"nyl/internal/engine"
	"nyl/internal/query"
	"nyl/internal/unit"
	"nyl/internal/view"
)

func historyCommand(a *app) *cobra.Command {
	var o engine.Options
	limit := positive(100)
	cmd := &cobra.Command{
		Use:               "history [UNIT]",
		Short:             "Show the audit trail, newest first",
		Example:           "  nyl history\n  nyl history database -n 5 -o json",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: upTo(1, a.completeUnits),
		Run: func(cmd *cobra.Command, args []string) {
			var name unit.Name
			if len(args) > 0 {
				name = unit.Name(args[0])
			}
			a.show(query.History(cmd.Context(), a.engine(transcriptFlags{}), a.located(o), name, int(limit)), view.Text)
		},
	}
	addRevisionFlag(cmd.Flags(), &o)
	cmd.Flags().VarP(&limit, "limit", "n", "show at most `N` events")
	return cmd
}
