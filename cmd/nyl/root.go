package main

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"nyl/internal/finding"
)

func rootCommand(a *app) *cobra.Command {
	root := group("nyl", "Run Terraform and OpenTofu from Git: only what changed, only as reviewed")
	root.Long = `nyl brings a graph of units, declared in Git, to its declared state. It works out
which units changed, runs only those in dependency order, applies only the plan
that was reviewed, and keeps a receipt of each in Git.

Exit status: 0 done, 1 error, 2 waiting, 3 failed, 4 uncertain or interrupted.`
	root.Example = `  nyl init         # write a unit for each root module
  nyl plan         # see what would change
  nyl reconcile    # make it so
  nyl status       # see what stands where, and why`
	root.Version = version
	root.SilenceErrors, root.SilenceUsage, root.DisableAutoGenTag = true, true, true
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error { return cmp.Or(a.checkFormat(cmd), a.checkChoice()) }
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	root.SetIn(a.streams.In)
	root.SetOut(a.streams.Out)
	root.SetErr(a.streams.Err)

	flags := root.PersistentFlags()
	flags.VarP((*given)(&a.dir), "directory", "C", "look for the project from `DIR`")
	flags.VarP(&a.environment, "environment", "e", "the environment's `NAME`; needed when there are several (default $NYL_ENVIRONMENT)")
	flags.StringVarP((*string)(&a.output), "output", "o", string(formatText), "the `FORMAT` of the result: text, json, or one that the command names")
	a.environment.given = given(os.Getenv("NYL_ENVIRONMENT"))

	for _, section := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Run", []*cobra.Command{validateCommand(a), planCommand(a), reconcileCommand(a), promoteCommand(a), verifyCommand(a), syncCommand(a), teardownCommand(a), previewCommand(a)}},
		{"Look", []*cobra.Command{statusCommand(a), graphCommand(a), historyCommand(a), getCommand(a), inspectCommand(a), renderCommand(a)}},
		{"Repair", []*cobra.Command{holdCommand(a), resumeCommand(a), recoverCommand(a), execCommand(a), stateCommand(a), leaseCommand(a)}},
		{"Set up", []*cobra.Command{initCommand(a), adoptCommand(a), updateCommand(a), schemaCommand(a), completionCommand(a), versionCommand(a)}},
	} {
		root.AddGroup(&cobra.Group{ID: section.title, Title: section.title + ":"})
		for _, cmd := range section.commands {
			cmd.GroupID = section.title
			root.AddCommand(cmd)
		}
	}
	root.AddCommand(docsCommand(a))
	a.addCompletions(root)
	return root
}

// group returns a command that only holds others. Their examples are its own.
func group(use, short string, members ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use: use, Short: short,
		Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			var known []string
			for _, member := range cmd.Commands() {
				if member.IsAvailableCommand() {
					known = append(known, member.Name())
				}
			}
			switch {
			case len(args) > 0:
				return usageError(fmt.Sprintf("%s has no command %q", cmd.CommandPath(), args[0]), finding.Suggest(args[0], known))
			case cmd.HasParent() || cmd.Flag("output").Changed:
				return usageError(cmd.CommandPath()+" needs a command", "use one of: "+strings.Join(known, ", "))
			default:
				return cmd.Help()
			}
		},
	}
	for i, member := range members {
		if i > 0 {
			cmd.Example += "\n"
		}
		cmd.Example += member.Example
	}
	cmd.AddCommand(members...)
	return cmd
}

func usageError(message, hint string) error {
	return finding.Errorf(finding.Usage, "%s", message).WithHint("%s", hint)
}

// takes accepts as many arguments as a command's Use line names.
func takes(count int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) == count {
			return nil
		}
		example, _, _ := strings.Cut(strings.TrimSpace(cmd.Example), "\n")
		return usageError(cmd.CommandPath()+" takes"+strings.TrimPrefix(cmd.Use, cmd.Name()), "for example: "+example)
	}
}
