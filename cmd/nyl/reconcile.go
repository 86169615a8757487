package main

import (
	"context"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"nyl/internal/engine"
	"nyl/internal/reconcile"
	"nyl/internal/report"
	"nyl/internal/view"
)

func reconcileCommand(a *app) *cobra.Command {
	var o reconcile.Options
	var shown transcriptFlags
	var reviews reviewsFlag
	var following followFlags
	cmd := &cobra.Command{
		Use:     "reconcile",
		Aliases: []string{"apply"},
		Short:   "Bring the units to their declared state",
		Long: `Plan and apply each unit that is due, in dependency order, and give it a
receipt. No tool starts for a unit that is current. On a terminal, a unit that needs
approval shows its plan and asks. -o also takes markdown.`,
		Example: `  nyl reconcile
  nyl reconcile -u application --with-dependencies
  nyl reconcile -e production --approve-plan review.json
  nyl reconcile --environments 'global,prod-*' --approve-plan review.json
  nyl reconcile -e production --approve-reviews    # after a pull request's merge
  nyl reconcile --refresh -u database    # repair drift
  nyl reconcile --all-environments --watch --follow origin/main --listen :8080`,
		Args:        cobra.NoArgs,
		Annotations: alsoIn(formatMarkdown),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := following.check(cmd.Flags()); err != nil {
				return err
			}
			o.Common = a.located(o.Common)
			once := func(ctx context.Context, e *engine.Engine, o reconcile.Options) *report.Report {
				return reviews.around(ctx, o, false, func(o reconcile.Options) *report.Report { return reconcile.Reconcile(ctx, e, o) })
			}
			if following.watch {
				return a.follow(cmd.Context(), o, shown, following, once)
			}
			a.show(once(cmd.Context(), a.engine(shown), o), view.Text)
			return nil
		},
	}
	addReconcileFlags(cmd.Flags(), &o, &shown)
	reviews.addTo(cmd)
	a.addChoiceFlags(cmd.Flags())
	following.add(cmd.Flags())
	return cmd
}

func addReconcileFlags(flags *pflag.FlagSet, o *reconcile.Options, shown *transcriptFlags) {
	addRunFlags(flags, &o.Common, shown)
	addRefreshFlags(flags, o)
	addApprovalFlags(flags, &o.Approvals)
	flags.Var((*deferredFlag)(&o.Approvals.Deferred), "deferred", "the `RULE` for units that could not be planned for the review: safe (default) applies a unit that is unedited and destroys nothing, wait holds them all, apply lets them all go on")
	flags.BoolVar(&o.AllowTeardown, "allow-teardown", false, "destroy the units that are no longer declared, selected or enabled")
	flags.BoolVar(&o.AllowRollback, "allow-rollback", false, "apply a commit that lacks the last reconciled one")
	flags.BoolVar(&o.SkipPromotion, "skip-promotion", false, "apply a hotfix that is not proven; needs --reason")
	addReasonFlag(flags, &o.Reason)
}
