// Reference generates from the tree of commands either docs/commands.md or the manual pages and completions of a release.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
	"github.com/spf13/pflag"

	"agentbox/cmd/agentbox/cli"
)

func main() {
	share := flag.String("share", "", "write manual pages and completions under this `folder`, instead of printing the reference")
	flag.Parse()
	if *share == "" {
		fmt.Print(markdown(cli.Commands()))
	} else if err := writeShare(cli.Commands(), *share); err != nil {
		log.Fatal(err)
	}
}

// writeShare tries every file, and reports all that fail.
func writeShare(root *cobra.Command, share string) error {
	for _, dir := range []string{"bash-completion/completions", "zsh/site-functions", "fish/vendor_completions.d", "man/man1"} {
		if err := os.MkdirAll(filepath.Join(share, dir), 0o755); err != nil {
			return err
		}
	}
	root.DisableAutoGenTag = true
	return errors.Join(
		root.GenBashCompletionFileV2(filepath.Join(share, "bash-completion/completions/agentbox"), true),
		root.GenZshCompletionFile(filepath.Join(share, "zsh/site-functions/_agentbox")),
		root.GenFishCompletionFile(filepath.Join(share, "fish/vendor_completions.d/agentbox.fish"), true),
		doc.GenManTree(root, &doc.GenManHeader{Source: "agentbox", Manual: "agentbox"}, filepath.Join(share, "man/man1")),
	)
}

// markdown gives the flags of create once, and not again for each command that makes a box.
func markdown(root *cobra.Command) string {
	var page strings.Builder
	page.WriteString("# Commands\n\n`make reference` writes this page. `agentbox COMMAND --help` also has examples.\n" +
		"`agentbox --help` lists the basic commands, and `agentbox help all` lists all of these.\n")
	create, _, _ := root.Find([]string{"create"}) // The command always exists.
	var describe func(cmd *cobra.Command)
	describe = func(cmd *cobra.Command) {
		if !cmd.HasAvailableSubCommands() || cmd.HasAvailableLocalFlags() {
			cmd.DisableFlagsInUseLine = true
			fmt.Fprintf(&page, "\n**`%s`**: %s.\n", cmd.UseLine(), cmd.Short)
		}
		for _, alias := range cmd.Aliases {
			fmt.Fprintf(&page, "Also `%s %s`.\n", cmd.Parent().CommandPath(), alias)
		}
		flags := pflag.NewFlagSet("", pflag.ContinueOnError)
		makesBox := cmd != create && cmd.Flags().Lookup("seed") != nil
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			shared := create.Flags().Lookup(f.Name)
			sameAsCreate := shared != nil && shared.Usage == f.Usage && f.Name != "json"
			if !makesBox || !sameAsCreate {
				flags.AddFlag(f)
			}
		})
		if makesBox {
			page.WriteString("It takes the flags of `create` too.\n")
		}
		if flags.HasAvailableFlags() {
			fmt.Fprintf(&page, "```\n%s```\n", flags.FlagUsages())
		}
		for _, sub := range cmd.Commands() {
			if sub.IsAvailableCommand() {
				describe(sub)
			}
		}
	}
	for _, group := range root.Groups() {
		fmt.Fprintf(&page, "\n## %s\n", strings.TrimSuffix(group.Title, ":"))
		for _, cmd := range root.Commands() {
			if cmd.GroupID == group.ID && cmd.IsAvailableCommand() {
				describe(cmd)
			}
		}
	}
	return page.String()
}
