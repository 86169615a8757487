package main

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
)

// docsCommand makes the man pages and the command reference from the commands themselves.
func docsCommand(a *app) *cobra.Command {
	cmd := group("docs", "Write the reference",
		&cobra.Command{
			Use: "man DIR", Short: "Write the man pages", Example: "  nyl docs man dist/man", Args: takes(1),
			RunE: func(cmd *cobra.Command, args []string) error {
				if err := os.MkdirAll(args[0], 0o755); err != nil {
					return err
				}
				return doc.GenManTree(cmd.Root(), &doc.GenManHeader{Section: "1", Source: "nyl " + version, Manual: "nyl manual"}, args[0])
			},
		},
		&cobra.Command{
			Use: "reference", Short: "Print the command reference", Example: "  nyl docs reference > docs/commands.md", Args: cobra.NoArgs,
			RunE: func(cmd *cobra.Command, _ []string) error {
				_, err := io.WriteString(a.streams.Out, reference(cmd.Root()))
				return err
			},
		})
	cmd.Hidden = true
	return cmd
}

// reference returns docs/commands.md.
func reference(root *cobra.Command) string {
	var page strings.Builder
	fmt.Fprintf(&page, "# Commands\n\n<!-- Made by: nyl docs reference > docs/commands.md -->\n\n%s\n\nEvery command takes:\n\n```text\n%s```\n",
		root.Long, root.PersistentFlags().FlagUsages())
	var describe func(*cobra.Command)
	describe = func(cmd *cobra.Command) {
		for _, member := range cmd.Commands() {
			if member.IsAvailableCommand() {
				describe(member)
			}
		}
		if cmd.HasSubCommands() {
			return
		}
		fmt.Fprintf(&page, "\n## %s\n\n%s.\n\n", cmd.CommandPath(), cmd.Short)
		if cmd.Long != "" {
			fmt.Fprintf(&page, "%s\n\n", cmd.Long)
		}
		fmt.Fprintf(&page, "```text\n%s\n%s```\n\n```sh\n%s\n```\n",
			cmd.UseLine(), cmd.LocalFlags().FlagUsages(), strings.ReplaceAll(strings.TrimPrefix(cmd.Example, "  "), "\n  ", "\n"))
	}
	describe(root)
	return page.String()
}
