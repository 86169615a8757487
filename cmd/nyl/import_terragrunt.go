package main

import (
	"github.com/spf13/cobra"

	"nyl/internal/proposal"
	"nyl/internal/terragrunt"
)

func importTerragruntCommand(a *app) *cobra.Command {
	var common proposal.Options
	var own terragrunt.Options
	cmd := &cobra.Command{
		Use:   "terragrunt",
		Short: "Write a unit for each Terragrunt unit, on the same state",
		Long: `Evaluate the Terragrunt configuration below this folder, and write a unit for each
Terragrunt unit that has none. Nothing is overwritten and no secret is written down.
What can't be expressed gives a disabled unit, with the file, the line and the reason.`,
		Example: "  nyl import terragrunt --dry-run\n  nyl import terragrunt --allow-run-cmd",
		Args:    cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) {
			a.propose(cmd, "import terragrunt", common, terragrunt.Finder(own))
		},
	}
	addProposalFlags(cmd.Flags(), &common, "by terraform_binary and the lock files")
	cmd.Flags().BoolVar(&own.AllowRun, "allow-run-cmd", false, "run the programs of run_cmd and the AWS account functions, and write down their results")
	return cmd
}
