package main

import (
	"github.com/spf13/cobra"

	"nyl/internal/reconcile"
	"nyl/internal/report"
)

func (a *app) planCommand() *cobra.Command {
	var o reconcile.ConvergeOptions
	var shown transcriptFlags
	var destroy, all bool
	cmd := &cobra.Command{
		Use:   "plan",
		Short: "Plan what is due, teardowns too; apply nothing",
		Long: `Plan the units that are due. A consumer is planned with the values that its
producer's plan knows, or is deferred; no value is ever made up. The command
takes no lock and writes no state. Further format: markdown.`,
		Example: `  nyl plan
  nyl plan -e production -o json > review.json
  nyl plan -o markdown > comment.md
  nyl plan --destroy -u database`,
		Args:        cobra.NoArgs,
		Annotations: alsoIn(formatMarkdown),
		Run: func(cmd *cobra.Command, _ []string) {
			o.Options = a.located(o.Options)
			if destroy {
				preview := reconcile.TeardownOptions{Options: o.Options, All: all, DetailedExitCode: o.DetailedExitCode}
				a.show(a.engine(shown).PlanTeardown(cmd.Context(), preview), report.Text)
				return
			}
			a.show(a.engine(shown).Plan(cmd.Context(), o), report.Text)
		},
	}
	flags := cmd.Flags()
	addRunFlags(flags, &o.Options, &shown)
	addRefreshFlags(flags, &o)
	flags.BoolVar(&destroy, "destroy", false, "preview nyl teardown")
	flags.BoolVar(&all, "all", false, "with --destroy: every unit, as when none is named")
	flags.BoolVar(&o.AllowTeardown, "allow-teardown", false, "accepted for symmetry with reconcile; teardowns are always planned")
	flags.BoolVar(&o.DetailedExitCode, "detailed-exitcode", false, "exit 2 when anything is not current")
	for _, other := range []string{"refresh", "replace", "rewrite-state"} {
		cmd.MarkFlagsMutuallyExclusive("destroy", other)
	}
	return cmd
}
