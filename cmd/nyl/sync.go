package main

import (
	"github.com/spf13/cobra"

	"nyl/internal/engine"
	"nyl/internal/reconcile"
	"nyl/internal/report"
	"nyl/internal/view"
)

func syncCommand(a *app) *cobra.Command {
	var o engine.Options
	var shown transcriptFlags
	var watch bool
	cmd := &cobra.Command{
		Use:   "sync",
		Short: "Check units for drift on their schedules, and repair it where allowed",
		Long: `Verify each unit whose sync schedule is due, and repair its drift from the
recorded source where its sync policy allows. -o also takes markdown.`,
		Example:     "  nyl sync\n  nyl sync --watch -e production",
		Args:        cobra.NoArgs,
		Annotations: alsoIn(formatMarkdown),
		Run: func(cmd *cobra.Command, _ []string) {
			e := a.engine(shown)
			// A schedule has no one to wait for an answer from.
			e.Prompter = nil
			if !watch {
				a.show(reconcile.Sync(cmd.Context(), e, a.located(o)), view.Text)
				return
			}
			a.status = reconcile.Watch(cmd.Context(), e, a.located(o), func(r *report.Report) { a.show(r, view.Text) })
		},
	}
	addRunFlags(cmd.Flags(), &o, &shown)
	a.addChoiceFlags(cmd.Flags())
	cmd.Flags().BoolVar(&watch, "watch", false, "keep doing so until a signal, reading the project afresh each time")
	return cmd
}
