package main

import (
	"github.com/spf13/cobra"

	"nyl/internal/engine"
	"nyl/internal/previewrun"
	"nyl/internal/pullrequest"
	"nyl/internal/reconcile"
	"nyl/internal/unit"
	"nyl/internal/view"
)

func previewCommand(a *app) *cobra.Command {
	return group("preview", "Give a pull request an environment of its own", previewUpCommand(a), previewDownCommand(a), previewListCommand(a), previewCollectCommand(a))
}

// forTemplate is located for the commands whose -e names a template. NYL_ENVIRONMENT names an environment, so it does not count.
func (a *app) forTemplate(o engine.Options) engine.Options {
	if o = a.located(o); a.environment.times == 0 {
		o.Environment = ""
	}
	return o
}

// takesID accepts an ID or none, but not an empty one: an unset shell variable must not turn into another preview.
func takesID(id *unit.PreviewID) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) == 0:
			return nil
		case len(args) > 1:
			return takes(1)(cmd, args)
		case args[0] == "":
			return usageError("the ID is empty", "give one, or leave it out for the pull request's number")
		}
		*id = unit.PreviewID(args[0])
		return nil
	}
}

func previewUpCommand(a *app) *cobra.Command {
	var o reconcile.Options
	var shown transcriptFlags
	var id unit.PreviewID
	var number int
	cmd := &cobra.Command{
		Use:   "up [ID]",
		Short: "Start a preview or renew it, and reconcile it",
		Long: `Reconcile the environment TEMPLATE-ID from an Environment that has the field
preview, and renew its time to live. In CI, ID is the pull request's number by
default, and nyl posts the preview's outputs on that pull request. -e names the
template if there are several. It exits 2 if the template has as many previews
as its max allows. -o also takes markdown.`,
		Example:     "  nyl preview up 42\n  nyl preview up --allow-teardown    # in the pipeline of a pull request",
		Args:        takesID(&id),
		Annotations: alsoIn(formatMarkdown),
		Run: func(cmd *cobra.Command, _ []string) {
			o.Common = a.forTemplate(o.Common)
			e := a.engine(shown)
			result := previewrun.Up(cmd.Context(), e, id, number, o)
			pullrequest.ReportPreview(cmd.Context(), e, o.Common, result)
			a.show(result, view.Text)
		},
	}
	flags := cmd.Flags()
	addRunFlags(flags, &o.Common, &shown)
	addNumberFlag(flags, &number)
	addRefreshFlags(flags, &o)
	addApprovalFlags(flags, &o.Approvals)
	flags.Var((*deferredFlag)(&o.Approvals.Deferred), "deferred", "the `RULE` for units that could not be planned for the review, as for reconcile")
	flags.BoolVar(&o.AllowTeardown, "allow-teardown", false, "destroy the units that are no longer declared, selected or enabled")
	return cmd
}

func previewDownCommand(a *app) *cobra.Command {
	var o previewrun.DownOptions
	var shown transcriptFlags
	var id unit.PreviewID
	cmd := &cobra.Command{
		Use:   "down [ID]",
		Short: "Tear a preview down, and delete its state",
		Long: `Destroy a preview's units from their recorded source, consumers first, and then
delete its refs. It works from any clone, also after the branch is deleted, and
asks for no confirmation or approval. -o also takes markdown.`,
		Example:     "  nyl preview down 42",
		Args:        takesID(&id),
		Annotations: alsoIn(formatMarkdown),
		Run: func(cmd *cobra.Command, _ []string) {
			o.Common = a.forTemplate(o.Common)
			a.show(previewrun.Down(cmd.Context(), a.engine(shown), id, o, pullrequest.OfPreviews{}), view.Text)
		},
	}
	addExecutionFlags(cmd.Flags(), &o.Common, &shown)
	cmd.Flags().StringArrayVar(&o.Approvals.Approve, "approve", nil, "approve `UNIT=DIGEST`, a teardown that a lost run has put in doubt; repeatable")
	return cmd
}

func previewListCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Short:   "Show each preview's age, expiry and commit",
		Example: "  nyl preview list",
		Args:    cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) {
			a.show(previewrun.List(cmd.Context(), a.engine(transcriptFlags{}), a.forTemplate(engine.Options{})), view.Previews)
		},
	}
}

func previewCollectCommand(a *app) *cobra.Command {
	var o engine.Options
	var shown transcriptFlags
	cmd := &cobra.Command{
		Use:   "gc",
		Short: "Take down the previews that have expired, or whose pull request is closed",
		Long: `Do as nyl preview down does for each preview whose time to live has run out, or
whose pull request is closed or merged. One that fails stops no other. -e names
one template. -o also takes markdown.`,
		Example:     "  nyl preview gc",
		Args:        cobra.NoArgs,
		Annotations: alsoIn(formatMarkdown),
		Run: func(cmd *cobra.Command, _ []string) {
			a.show(previewrun.Collect(cmd.Context(), a.engine(shown), a.forTemplate(o), pullrequest.OfPreviews{}), view.Text)
		},
	}
	addExecutionFlags(cmd.Flags(), &o, &shown)
	return cmd
}
