package main

import (
	"runtime"

	"github.com/spf13/cobra"

	"nyl/internal/reconcile"
	"nyl/internal/report"
)

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print nyl's version",
		Example: "  nyl version",
		Args:    cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) {
			r := reconcile.NewReport(cmd.Name())
			r.Version = version
			r.Sayf("nyl %s (%s/%s)", version, runtime.GOOS, runtime.GOARCH)
			a.show(r, report.Text)
		},
	}
}
