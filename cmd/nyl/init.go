package main

import (
	"github.com/spf13/cobra"

	"nyl/internal/proposal"
	"nyl/internal/scaffold"
)

func initCommand(a *app) *cobra.Command {
	var o proposal.Options
	var search scaffold.Options
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Write nyl.toml and a unit for each root module",
		Long: `Find the root modules below this folder, and write a commented unit for each that
has none. Backend files, var files, workspaces and atlantis.yaml give the
environments. Nothing of yours is overwritten, and a unit whose state can't be
told is written disabled, with the reason and the fix.`,
		Example: "  nyl init --dry-run\n  nyl init --kind OpenTofu\n  nyl init --list-workspaces",
		Args:    cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) {
			o.Revises = search.ListWorkspaces
			a.propose(cmd, "init", o, scaffold.Finder(search))
		},
	}
	addProposalFlags(cmd.Flags(), &o, "from each module's lock file or version file")
	cmd.Flags().BoolVar(&search.ListWorkspaces, "list-workspaces", false, "ask each backend for its workspaces, with your credentials")
	return cmd
}
