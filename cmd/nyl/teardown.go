package main

import (
	"github.com/spf13/cobra"

	"nyl/internal/reconcile"
	"nyl/internal/view"
)

func teardownCommand(a *app) *cobra.Command {
	var o reconcile.TeardownOptions
	var shown transcriptFlags
	cmd := &cobra.Command{
		Use:   "teardown (-u UNIT | --all)",
		Short: "Destroy units on request",
		Long: `Destroy units from their recorded source, consumers first, under their usual
approval. A unit that is still declared is due again afterwards, unless --hold
keeps it down. --all leaves units with deletionPolicy: Retain. -o also takes markdown.`,
		Example: `  nyl teardown -u preview --hold
  nyl teardown --all --yes -e staging
  nyl teardown -u database --source main    # the recorded source has prevent_destroy`,
		Args:        cobra.NoArgs,
		Annotations: alsoIn(formatMarkdown),
		Run: func(cmd *cobra.Command, _ []string) {
			o.Common = a.located(o.Common)
			a.show(reconcile.Teardown(cmd.Context(), a.engine(shown), o), view.Text)
		},
	}
	flags := cmd.Flags()
	addRunFlags(flags, &o.Common, &shown)
	addApprovalFlags(flags, &o.Approvals)
	addReasonFlag(flags, &o.Reason)
	flags.BoolVar(&o.All, "all", false, "every unit of the environment")
	flags.BoolVar(&o.Hold, "hold", false, "hold the units afterwards, so that nothing creates them again until nyl resume")
	flags.BoolVar(&o.Yes, "yes", false, "don't ask for confirmation; needed without a terminal, and does not count as an approval")
	return cmd
}
