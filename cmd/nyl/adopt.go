package main

import (
	"github.com/spf13/cobra"

	"nyl/internal/engine"
	"nyl/internal/reconcile"
	"nyl/internal/view"
)

func adoptCommand(a *app) *cobra.Command {
	var o engine.Options
	var shown transcriptFlags
	cmd := &cobra.Command{
		Use:   "adopt",
		Short: "Give a receipt to each unit whose existing state already fits",
		Long: `Plan each unit that has no receipt, and record one if its state exists and its plan
is empty. No resource and no native state changes, so no approval is needed.
It exits 2 unless every unit has a receipt. -o also takes markdown.`,
		Example:     "  nyl adopt\n  nyl adopt --all-environments\n  nyl adopt -e production -u database",
		Args:        cobra.NoArgs,
		Annotations: alsoIn(formatMarkdown),
		Run: func(cmd *cobra.Command, _ []string) {
			a.show(reconcile.Adopt(cmd.Context(), a.engine(shown), a.located(o)), view.Text)
		},
	}
	addRunFlags(cmd.Flags(), &o, &shown)
	a.addChoiceFlags(cmd.Flags())
	return cmd
}
