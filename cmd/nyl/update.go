package main

import (
	"github.com/spf13/cobra"

	"nyl/internal/engine"
	"nyl/internal/update"
	"nyl/internal/view"
)

func updateCommand(a *app) *cobra.Command {
	return group("update", "Refresh pinned commits and lock files", sourceLocksCommand(a), providerLocksCommand(a))
}

func sourceLocksCommand(a *app) *cobra.Command {
	var o engine.Options
	cmd := &cobra.Command{
		Use:     "source-locks",
		Short:   "Pin each remote source to the commit or the content that it names now",
		Example: "  nyl update source-locks -u network",
		Args:    cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) {
			a.show(update.SourceLocks(cmd.Context(), a.engine(transcriptFlags{}), a.located(o)), view.Text)
		},
	}
	addUnitFlag(cmd.Flags(), &o)
	return cmd
}

func providerLocksCommand(a *app) *cobra.Command {
	var o update.LockOptions
	cmd := &cobra.Command{
		Use:     "provider-locks",
		Short:   "Write each root module's .terraform.lock.hcl with its own tool",
		Example: "  nyl update provider-locks --platform linux_amd64 --platform darwin_arm64",
		Args:    cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) {
			o.Options = a.located(o.Options)
			a.show(update.ProviderLocks(cmd.Context(), a.engine(transcriptFlags{}), o), view.Text)
		},
	}
	addUnitFlag(cmd.Flags(), &o.Options)
	cmd.Flags().StringSliceVar(&o.Platforms, "platform", nil, "lock for `OS_ARCH` too; repeatable")
	cmd.Flags().BoolVar(&o.Track, "track", false, "add an exception to .gitignore if Git ignores the lock files")
	cmd.Flags().BoolVar(&o.Upgrade, "upgrade", false, "move to the newest versions that the constraints allow")
	return cmd
}
