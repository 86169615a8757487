package main

import (
	"github.com/spf13/cobra"

	"nyl/internal/engine"
	"nyl/internal/repair"
	"nyl/internal/view"
)

func leaseCommand(a *app) *cobra.Command {
	var reason string
	breakLease := &cobra.Command{
		Use:     "break --reason TEXT",
		Short:   "Take the lease from a runner that is gone",
		Example: `  nyl lease break -e production --reason "the runner was deleted"`,
		Args:    cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) {
			a.show(repair.BreakLease(cmd.Context(), a.engine(transcriptFlags{}), a.located(engine.Options{}), reason), view.Text)
		},
	}
	addReasonFlag(breakLease.Flags(), &reason)
	return group("lease", "Look after the lease on shared state", breakLease)
}
