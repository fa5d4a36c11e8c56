package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"agentbox/internal/agent"
)

// basicCommands are what `agentbox --help` lists after the agents. They have to fit on a terminal of 24 lines,
// so a new command replaces one or stays out.
var basicCommands = []struct {
	title    string
	commands []string
}{
	{title: "Work with agents", commands: []string{"fork", "inbox", "send"}},
	{title: "Use a box", commands: []string{"ls", "attach", "shell", "destroy", "restore"}},
	{title: "Review and keep its work", commands: []string{"diff", "merge", "apply", "undo"}},
	{title: "Set up", commands: []string{"install", "doctor"}},
}

// shortenHelp makes the root's help fit on one screen, and moves the full list of commands to `agentbox help all`.
// No command is marked hidden, since that would also remove its completion and its man page.
func shortenHelp(root *cobra.Command) {
	fullHelp := root.HelpFunc()
	root.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		if cmd == root {
			printShortHelp(root)
		} else {
			fullHelp(cmd, args)
		}
	})
	groupFlagsInHelp(root)

	root.InitDefaultHelpCmd()
	help, _, _ := root.Find([]string{"help"}) // The line above has added it.
	help.Short = "Show the help of a command, or list all commands"
	help.Example = "  agentbox help all\n  agentbox help git push"
	help.Args = checkHelpTopic
	helpOnCommand := help.Run
	help.Run = func(cmd *cobra.Command, args []string) {
		if slices.Equal(args, []string{"all"}) {
			root.InitDefaultHelpFlag()
			root.InitDefaultVersionFlag()
			fullHelp(root, nil)
		} else {
			helpOnCommand(cmd, args)
		}
	}
}

// checkHelpTopic refuses words that name no command. Arguments of a command that has no subcommands are ignored.
func checkHelpTopic(help *cobra.Command, args []string) error {
	if slices.Equal(args, []string{"all"}) {
		return nil
	}
	cmd, rest, _ := help.Root().Find(args) // Its error is for a rest at the root.
	if len(rest) > 0 && cmd.HasSubCommands() {
		return fmt.Errorf("there is no command %q\n`agentbox help all` lists them", strings.Join(args, " "))
	}
	return nil
}

func printShortHelp(root *cobra.Command) {
	out := root.OutOrStdout()
	fmt.Fprintf(out, `agentbox runs a coding agent on a copy of your checkout, in an isolated box.
Its commits land on a branch of your repository. Your keys stay here.
Start an agent in a new box: %s
`, strings.Join(agent.Names(), ", "))
	for _, section := range basicCommands {
		fmt.Fprintf(out, "%s:\n", section.title)
		for _, name := range section.commands {
			cmd, _, _ := root.Find([]string{name}) // A test checks that each name is a command.
			fmt.Fprintf(out, "  %-9s %s\n", name, cmd.Short)
		}
	}
	fmt.Fprint(out, `Name a box by its name or its number in "agentbox ls". --verbose shows steps.
"agentbox help all" lists every command. "agentbox help COMMAND" explains one.
`)
}
