package main

import (
	"github.com/spf13/cobra"

	"nyl/internal/firestartr"
	"nyl/internal/proposal"
)

func importFirestartrCommand(a *app) *cobra.Command {
	var o proposal.Options
	var importer firestartr.Options
	cmd := &cobra.Command{
		Use:   "firestartr",
		Short: "Write a unit for each of Firestartr's TFWorkspaceClaims",
		Long: `Write a unit for each TFWorkspaceClaim below this folder, on the state that it has now,
and a ProviderConfig for each FirestartrProviderConfig that it names. A claim whose
tfStateKey can't be found is left out. Nothing is overwritten, and no secret is copied.`,
		Example: "  nyl import firestartr --dry-run\n  nyl import firestartr --rendered ../state-infra",
		Args:    cobra.NoArgs,
		Run:     func(cmd *cobra.Command, _ []string) { a.propose(cmd, "import firestartr", o, importer.Find) },
	}
	addProposalFlags(cmd.Flags(), &o, "OpenTofu")
	cmd.Flags().StringArrayVar(&importer.Rendered, "rendered", nil, "also read the rendered workspaces and provider configs at `PATH`, a file or a folder (repeatable)")
	return cmd
}
