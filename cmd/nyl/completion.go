package main

import (
	"github.com/spf13/cobra"

	"nyl/internal/engine"
	"nyl/internal/proposal"
	"nyl/internal/query"
)

func completionCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:       "completion (bash | zsh | fish)",
		Short:     "Print a shell's completion script; it knows units and environments",
		Example:   "  source <(nyl completion bash)\n  nyl completion fish > ~/.config/fish/completions/nyl.fish",
		ValidArgs: []string{"bash", "zsh", "fish"},
		Args:      cobra.MatchAll(takes(1), cobra.OnlyValidArgs),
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
		"unit": a.completeUnits, "approve": a.completeUnits, "environment": a.completeEnvironments, "environments": a.completeEnvironments, "to-environment": a.completeEnvironments,
		"approve-plan": completeFiles, "identity": completeFiles, "directory": completeFiles, "unit-log-dir": completeFiles,
		"kind": a.completeKinds,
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

func completeFiles(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return nil, cobra.ShellCompDirectiveDefault
}

func (a *app) names(cmd *cobra.Command) query.Names {
	return query.DeclaredNames(cmd.Context(), a.engine(transcriptFlags{}), a.located(engine.Options{}))
}

func (a *app) completeUnits(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
	return completions(a.names(cmd).Units)
}

func (a *app) completeOutputs(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
	return completions(a.names(cmd).Outputs)
}

func (a *app) completeArtifacts(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
	return completions(a.names(cmd).Artifacts)
}

func (a *app) completeEnvironments(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
	return completions(a.names(cmd).Environments)
}

func (a *app) completeKinds(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return completions(proposal.Kinds())
}

// upTo completes a command's first arguments, and offers nothing after them.
func upTo(count int, complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, partial string) ([]string, cobra.ShellCompDirective) {
		if len(args) >= count {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(cmd, args, partial)
	}
}

func completions[S ~string](names []S) ([]string, cobra.ShellCompDirective) {
	texts := make([]string, len(names))
	for i, name := range names {
		texts[i] = string(name)
	}
	return texts, cobra.ShellCompDirectiveNoFileComp
}
