package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"nyl/internal/proposal"
	"nyl/internal/view"
)

func importCommand(a *app) *cobra.Command {
	return group("import", "Write units for what another tool runs today", importFirestartrCommand(a), importTerragruntCommand(a))
}

// addProposalFlags adds the flags of init and of each importer. kindDefault says where the kind comes from otherwise.
func addProposalFlags(flags *pflag.FlagSet, o *proposal.Options, kindDefault string) {
	flags.StringVar((*string)(&o.Kind), "kind", "", "the `KIND` of every unit (default "+kindDefault+")")
	flags.BoolVar(&o.DryRun, "dry-run", false, "show the files, and write nothing")
}

// propose runs init or an importer, and shows its report.
func (a *app) propose(cmd *cobra.Command, name string, o proposal.Options, find proposal.Finder) {
	o.Dir = a.dir
	result := proposal.Run(cmd.Context(), a.engine(transcriptFlags{}), name, o, find)
	if a.output == formatText && !result.Findings.HasErrors() {
		_ = view.FindingSummary(a.streams.Err, result.Findings, styleOf(a.streams.Err)) // there is nowhere left to say so
		result.Findings = nil
	}
	a.show(result, view.Brief)
}
