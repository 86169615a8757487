package main

import (
	"github.com/spf13/cobra"

	"nyl/internal/reconcile"
	"nyl/internal/report"
)

func (a *app) syncCommand() *cobra.Command {
	var o reconcile.Options
	var shown transcriptFlags
	var watch bool
	cmd := &cobra.Command{
		Use:   "sync",
		Short: "Verify the units whose time has come, and repair drift where allowed",
		Long: `Verify each unit whose sync schedule is due, and repair its drift from the
recorded source where its sync policy allows. Further format: markdown.`,
		Example:     "  nyl sync\n  nyl sync --watch -e production",
		Args:        cobra.NoArgs,
		Annotations: alsoIn(formatMarkdown),
		Run: func(cmd *cobra.Command, _ []string) {
			engine := a.engine(shown)
			// A schedule has no one to wait for an answer from.
			engine.Prompter = nil
			if !watch {
				a.show(engine.Sync(cmd.Context(), a.located(o)), report.Text)
				return
			}
			a.status = engine.Watch(cmd.Context(), a.located(o), func(r *reconcile.Report) { a.show(r, report.Text) })
		},
	}
	addRunFlags(cmd.Flags(), &o, &shown)
	cmd.Flags().BoolVar(&watch, "watch", false, "keep doing so until a signal, reading the project afresh each time")
	return cmd
}
