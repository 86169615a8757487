package main

import (
	"github.com/spf13/cobra"

	"nyl/internal/reconcile"
	"nyl/internal/view"
)

func promoteCommand(a *app) *cobra.Command {
	var o reconcile.Options
	var shown transcriptFlags
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "promote",
		Short: "Reconcile the newest commit that is proven for an environment",
		Long: `Reconcile the newest commit that the environment named by promotion.from has
proven, whatever HEAD is. References into that environment read the receipts of
the proof. It exits 2 if no commit is proven. -o also takes markdown.`,
		Example: `  nyl promote -e production
  nyl promote -e production --dry-run -o json > review.json
  nyl promote -e production --approve-plan review.json
  nyl promote -e production --source 1a2b3c4 --allow-rollback    # go back`,
		Args:        cobra.NoArgs,
		Annotations: alsoIn(formatMarkdown),
		Run: func(cmd *cobra.Command, _ []string) {
			o.Common = a.located(o.Common)
			a.show(reconcile.Promote(cmd.Context(), a.engine(shown), o, dryRun), view.Text)
		},
	}
	flags := cmd.Flags()
	addReconcileFlags(flags, &o, &shown)
	flags.BoolVar(&dryRun, "dry-run", false, "name the commit and plan it; apply nothing")
	flags.Lookup("source").Usage = "promote the commit `REV` in place of the newest"
	flags.Lookup("worktree").Hidden = true // it is there only to be refused with a reason
	return cmd
}
