package main

import (
	"github.com/spf13/cobra"

	"nyl/internal/reconcile"
)

func (a *app) completionCommand() *cobra.Command {
	return &cobra.Command{
		Use:       "completion (bash | zsh | fish)",
		Short:     "Print a shell's completion script; it knows units and environments",
		Example:   "  source <(nyl completion bash)\n  nyl completion fish > ~/.config/fish/completions/nyl.fish",
		ValidArgs: []string{"bash", "zsh", "fish"},
		Args:      cobra.MatchAll(cobra.ExactArgs(1), cobra.OnlyValidArgs),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch root, out := cmd.Root(), a.streams.Out; args[0] {
			case "bash":
				return root.GenBashCompletionV2(out, true)
			case "zsh":
				return root.GenZshCompletion(out)
			default:
				return root.GenFishCompletion(out, true)
			}
		},
	}
}

// addCompletions gives each flag that takes a name its completion, wherever it stands.
func (a *app) addCompletions(cmd *cobra.Command) {
	for flag, complete := range map[string]cobra.CompletionFunc{
		"unit": a.completeUnits, "approve": a.completeUnits, "environment": a.completeEnvironments, "to-environment": a.completeEnvironments,
		"output": func(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
			return formatsOf(cmd), cobra.ShellCompDirectiveNoFileComp
		},
	} {
		if cmd.Flags().Lookup(flag) != nil || cmd.PersistentFlags().Lookup(flag) != nil {
			_ = cmd.RegisterFlagCompletionFunc(flag, complete) // it fails only for a flag that has one
		}
	}
	for _, member := range cmd.Commands() {
		a.addCompletions(member)
	}
}

func (a *app) completeUnits(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
	_, units := a.engine(transcriptFlags{}).Names(cmd.Context(), a.located(reconcile.Options{}))
	return completions(units)
}

func (a *app) completeEnvironments(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
	environments, _ := a.engine(transcriptFlags{}).Names(cmd.Context(), a.located(reconcile.Options{}))
	return completions(environments)
}

func completions[S ~string](names []S) ([]string, cobra.ShellCompDirective) {
	texts := make([]string, len(names))
	for i, name := range names {
		texts[i] = string(name)
	}
	return texts, cobra.ShellCompDirectiveNoFileComp
}
