package main

import (
	"github.com/spf13/cobra"

	"nyl/internal/reconcile"
	"nyl/internal/report"
	"nyl/internal/view"
)

func planCommand(a *app) *cobra.Command {
	var o reconcile.Options
	var shown transcriptFlags
	var destroy, all, failIfBlocked bool
	cmd := &cobra.Command{
		Use:   "plan",
		Short: "Plan the units that are due and the pending teardowns; apply nothing",
		Long: `Plan the units that are due. A consumer is planned with the values that its
producer's plan knows, or is deferred; no value is ever made up. The command
takes no lock and writes no state. -o also takes markdown.`,
		Example: `  nyl plan
  nyl plan -e production -o json > review.json
  nyl plan --all-environments -o json > review.json
  nyl plan --fail-if-blocked --out json=review.json --out markdown=comment.md
  nyl plan --destroy -u database`,
		Args:        cobra.NoArgs,
		Annotations: alsoIn(formatMarkdown),
		PreRunE:     func(*cobra.Command, []string) error { return a.debugLog.create() },
		Run: func(cmd *cobra.Command, _ []string) {
			o.Common = a.located(o.Common)
			var r *report.Report
			if destroy {
				preview := reconcile.TeardownOptions{Common: o.Common, All: all, DetailedExitCode: o.DetailedExitCode}
				r = reconcile.PlanTeardown(cmd.Context(), a.engine(shown), preview)
			} else {
				r = reconcile.Plan(cmd.Context(), a.engine(shown), o)
			}
			if failIfBlocked {
				r.FailIfBlocked()
			}
			a.show(r, view.Text)
		},
	}
	flags := cmd.Flags()
	addRunFlags(flags, &o.Common, &shown)
	a.addChoiceFlags(flags)
	addRefreshFlags(flags, &o)
	a.debugLog.addFlag(flags)
	flags.BoolVar(&destroy, "destroy", false, "preview nyl teardown")
	flags.BoolVar(&all, "all", false, "with --destroy: every unit, as when none is named")
	flags.BoolVar(&o.AllowTeardown, "allow-teardown", false, "accepted for symmetry with reconcile; teardowns are always planned")
	flags.BoolVar(&o.DetailedExitCode, "detailed-exitcode", false, "exit 2 when anything is not current")
	flags.BoolVar(&failIfBlocked, "fail-if-blocked", false, "exit 2 when a policy or a check blocks a plan")
	for _, other := range []string{"refresh", "replace", "rewrite-state", "environments", "all-environments"} {
		cmd.MarkFlagsMutuallyExclusive("destroy", other)
	}
	return cmd
}
