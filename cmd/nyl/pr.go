package main

import (
	"context"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"nyl/internal/engine"
	"nyl/internal/pullrequest"
	"nyl/internal/reconcile"
	"nyl/internal/report"
	"nyl/internal/view"
)

func prCommand(a *app) *cobra.Command {
	return group("pr", "Plan a pull request, and check that its plans are approved",
		a.onPullRequest(pullrequest.Plan, &cobra.Command{
			Use:   "plan",
			Short: "Plan a pull request's merge, and post the plan on it",
			Long: `Plan the merge of a pull request and its base, for every environment or those
that you name. Post the plan as a comment, and set the commit status. While the
digests stay the same, the comment is left alone, so that its reviews stand. It
exits 3 if a plan fails, and 2 for a conflict or if a policy or a check blocks.
It needs only read access to the state. -o also takes markdown.`,
			Example: "  nyl pr plan\n  nyl pr plan --number 42 -e production    # outside the pull request's pipeline",
		}),
		a.onPullRequest(pullrequest.Check, &cobra.Command{
			Use:   "check",
			Short: "Plan a pull request's merge again, and see whether each plan is approved",
			Long: `Plan the merge of a pull request and its base again, or the commit of a merge
queue, and set the commit status. It exits 0 only if each plan that needs a
review has one, and otherwise 2. It posts no comment. -o also takes markdown.`,
			Example: "  nyl pr check\n  nyl pr check --number 42",
		}))
}

// onPullRequest gives one of the pr commands the flags and the action that they share.
func (a *app) onPullRequest(do func(context.Context, *engine.Engine, pullrequest.Options) *report.Report, cmd *cobra.Command) *cobra.Command {
	var o pullrequest.Options
	var shown transcriptFlags
	cmd.Args, cmd.Annotations = cobra.NoArgs, alsoIn(formatMarkdown)
	cmd.Run = func(cmd *cobra.Command, _ []string) {
		o.Common = a.located(o.Common)
		console := a.consoleOptions(shown)
		console.Qualify = true
		a.show(do(cmd.Context(), a.engineWith(console), o), view.Text)
	}
	addNumberFlag(cmd.Flags(), (*int)(&o.Number))
	addTranscriptFlags(cmd.Flags(), &o.Common, &shown)
	a.addChoiceFlags(cmd.Flags())
	return cmd
}

func addNumberFlag(flags *pflag.FlagSet, number *int) {
	flags.Var((*positive)(number), "number", "the pull request's number `N` (default the one that CI names)")
}

// reviewsFlag is --approve-reviews.
type reviewsFlag struct{ given bool }

func (f *reviewsFlag) addTo(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.given, "approve-reviews", false, "apply the plans that were approved on the merged pull requests, and report there")
	cmd.MarkFlagsMutuallyExclusive("approve-reviews", "approve-plan")
}

// around makes a run with the reviews, if they were asked for. A dry run reports to no pull request.
func (f *reviewsFlag) around(ctx context.Context, o reconcile.Options, dryRun bool, run func(reconcile.Options) *report.Report) *report.Report {
	if !f.given {
		return run(o)
	}
	merged := &pullrequest.Merged{}
	o.Approvals.Reviews = merged
	result := run(o)
	if !dryRun {
		merged.Report(ctx, result)
	}
	return result
}
