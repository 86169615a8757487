package main

import (
	"runtime"

	"github.com/spf13/cobra"

	"nyl/internal/report"
	"nyl/internal/view"
)

func versionCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print nyl's version",
		Example: "  nyl version",
		Args:    cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) {
			r := report.New(cmd.Name())
			r.Version = version
			r.Sayf("nyl %s (%s/%s)", version, runtime.GOOS, runtime.GOARCH)
			a.show(r, view.Text)
		},
	}
}
