package main

import (
	"io"

	"github.com/spf13/cobra"

	"nyl/internal/report"
	"nyl/internal/unit"
)

func schemaCommand(a *app) *cobra.Command {
	kinds := []string{"Environment", "ProviderConfig", "Runner"}
	for _, info := range a.drivers.Infos() {
		kinds = append(kinds, string(info.Kind))
	}
	return &cobra.Command{
		Use:       "schema KIND",
		Short:     "Print a kind's JSON Schema, for editors",
		Example:   "  nyl schema OpenTofu > opentofu.schema.json",
		Args:      takes(1),
		ValidArgs: kinds,
		Run: func(cmd *cobra.Command, args []string) {
			a.showValue(report.New(cmd.Name()), func(w io.Writer) error {
				schema, err := unit.Schema(args[0], a.drivers.Infos())
				if err == nil {
					_, err = w.Write(schema)
				}
				return err
			})
		},
	}
}
