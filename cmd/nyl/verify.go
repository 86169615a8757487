package main

import (
	"github.com/spf13/cobra"

	"nyl/internal/engine"
	"nyl/internal/reconcile"
	"nyl/internal/view"
)

func verifyCommand(a *app) *cobra.Command {
	var o engine.Options
	var shown transcriptFlags
	var noRecord bool
	cmd := &cobra.Command{
		Use:   "verify",
		Short: "Look for drift; apply nothing",
		Long: `Plan each recorded unit against reality, from its recorded source and inputs and
without the native lock, and record the finding. Drift exits 2. -o also takes markdown.`,
		Example:     "  nyl verify\n  nyl verify -u database --no-record",
		Args:        cobra.NoArgs,
		Annotations: alsoIn(formatMarkdown),
		Run: func(cmd *cobra.Command, _ []string) {
			a.show(reconcile.Verify(cmd.Context(), a.engine(shown), a.located(o), !noRecord), view.Text)
		},
	}
	addRunFlags(cmd.Flags(), &o, &shown)
	a.addChoiceFlags(cmd.Flags())
	cmd.Flags().BoolVar(&noRecord, "no-record", false, "write nothing to nyl's state; needs read access only")
	return cmd
}
