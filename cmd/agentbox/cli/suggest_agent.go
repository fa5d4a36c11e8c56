package cli

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"agentbox/app/box/providers"
	"agentbox/internal/agent"
	"agentbox/internal/ondisk"
	"agentbox/internal/spelling"
	"agentbox/internal/text"
)

// agentAnnotation marks the commands that start a built-in agent. Its value is the agent's name.
const agentAnnotation = "agent"

// agentSyntax is what agentbox needs to know of an agent's own command line, to tell its words from agentbox's.
type agentSyntax struct {
	// resume are the words that continue a conversation, with or without its id.
	resume []string
	// hasConfigFlag is set if -c takes a setting, and does not continue a conversation.
	hasConfigFlag bool
	// hasImageFlag is set if -i and --image attach a picture.
	hasImageFlag bool
	// failsToResume is set if it exits when it has no conversation to continue, unless it is headless. Others begin a new one.
	failsToResume bool
	// hasProfileFlag is set if -p takes a profile.
	hasProfileFlag bool
	// hasWorktreeFlag is set if -w makes a worktree, and may take its name.
	hasWorktreeFlag bool
	// defaults are the flags for what a box does anyway.
	defaults []string
	// oneAnswer is the flag or the subcommand for a run with no terminal.
	oneAnswer string
	// commands are the subcommands that take a prompt.
	commands []string
}

var agentSyntaxes = map[string]agentSyntax{
	"claude": {resume: []string{"-r"}, oneAnswer: "-p", hasWorktreeFlag: true, failsToResume: true},
	"codex": {
		resume:         []string{"resume"},
		hasConfigFlag:  true,
		hasImageFlag:   true,
		hasProfileFlag: true,
		defaults:       []string{"--dangerously-bypass-approvals-and-sandbox", "--yolo", "--full-auto"},
		oneAnswer:      "exec",
		commands:       []string{"exec", "e", "review"},
	},
	"opencode": {
		resume:    []string{"-s", "--session"},
		defaults:  []string{"--auto"},
		oneAnswer: "run",
		commands:  []string{"run"},
	},
}

var (
	// hostCommands are the agents' subcommands that manage their own installation and settings.
	hostCommands = []string{"auth", "login", "logout", "setup-token", "providers", "models", "mcp", "plugin", "plugins", "update", "upgrade"}
	// boxCommands are agentbox's commands that a user may put after an agent's name.
	boxCommands = []string{"attach", "ls", "list", "status", "stop", "rm", "destroy", "shell", "logs", "fork", "doctor", "help"}
	imageTypes  = []string{".png", ".jpg", ".jpeg", ".gif", ".webp"}
)

// refuseAgentsFlags refuses a line that parses only because a flag of the agent is one of agentbox's too, or that would
// make a box whose agent exits for lack of a conversation.
func refuseAgentsFlags(a agent.Agent) cobra.PositionalArgs {
	syntax := agentSyntaxes[a.Name]
	return func(cmd *cobra.Command, args []string) error {
		for _, name := range []string{"initial-prompt", "image"} {
			if value := cmd.Flags().Lookup(name).Value.String(); syntax.hasImageFlag && isImageFile(value) {
				return fmt.Errorf("--%s takes no picture, and %s is one", name, value)
			}
		}
		if folder := cmd.Flags().Lookup("workspace").Value.String(); syntax.hasWorktreeFlag && isWorktreeName(folder) {
			return fmt.Errorf("%s is not a folder", folder)
		}
		if cannotResume(a, args) {
			return fmt.Errorf("a new box has no conversation for %s to continue", args[0])
		}
		return checkProviderFlag(cmd)
	}
}

// isWorktreeName reports whether the value of -w is neither a folder nor written as one.
func isWorktreeName(word string) bool { return !isPath(word) && !ondisk.Exists(word) }

// cannotResume reports whether an agent would fail in a new box, because its arguments continue a conversation other
// than one in a file.
func cannotResume(a agent.Agent, args []string) bool {
	syntax := agentSyntaxes[a.Name]
	namesFile := len(args) > 1 && isPath(args[1])
	if !syntax.failsToResume || len(args) == 0 || a.Headless(args) || namesFile {
		return false
	}
	return slices.Contains([]string{"-c", "--continue", "--resume"}, args[0]) || slices.Contains(syntax.resume, args[0])
}

func isImageFile(word string) bool {
	return slices.Contains(imageTypes, strings.ToLower(filepath.Ext(word))) && ondisk.Exists(word)
}

// correctForAgent corrects a line that starts an agent, and has words that the user knows from that agent's own command.
func correctForAgent(l line, k known) suggestion {
	a, err := agent.Find(l.cmd.Annotations[agentAnnotation])
	if err != nil {
		return suggestion{}
	}
	if len(l.words) > 0 && l.is(a.Name) {
		if s := correctAfterAgent(l, k, a); !s.isEmpty() {
			return s
		}
	}
	sorter := wordSorter{line: l, agent: a, syntax: agentSyntaxes[a.Name], rest: l.beforeDash()}
	passed := l.words[min(len(sorter.rest)+1, len(l.words)):]
	if l.is(a.Name) && cannotResume(a, passed) {
		sorter.rest = slices.Concat(sorter.rest, passed)
		passed = nil
	}
	for len(sorter.rest) > 0 {
		sorter.sortNext(k)
	}
	args := l.with(sorter.own...)
	if theirs := slices.Concat(sorter.agentsArguments(), passed); len(theirs) > 0 {
		args = slices.Concat(args, []string{"--"}, theirs)
		if len(sorter.theirs) > 0 {
			sorter.notes = append(sorter.notes, "Arguments for "+a.Title+" go after --.")
		}
	}
	if slices.Equal(args, l.with(l.words...)) {
		return suggestion{}
	}
	return suggestion{note: strings.Join(sorter.notes, " "), args: args}
}

// correctAfterAgent corrects a first word that is a box, a provider or a command.
func correctAfterAgent(l line, k known, a agent.Agent) suggestion {
	word := l.words[0]
	rest := l.words[1:]
	isShort := len(l.positions()) <= 2
	switch {
	case k.box(word) != "" && len(rest) == 0:
		note := fmt.Sprintf("`agentbox %s start %s` starts %s in that box, and attach joins the agent that is there.", a.Name, k.box(word), a.Title)
		return suggestion{note: note, args: []string{"attach", k.box(word)}}
	case slices.Contains(k.boxes, word):
		return suggestion{args: slices.Concat([]string{a.Name, "start"}, l.words)}
	case providers.Exists(word):
		l.provider = word
		return suggestion{args: l.with(rest...)}
	case len(rest) <= 1 && word != "start" && spelling.Within(1, word, []string{"start"}) != "":
		return suggestion{args: l.replacing(0, "start")}
	case word == "fork":
		return suggestion{args: l.as([]string{"fork", "--agent", a.Name})}
	case slices.Contains(boxCommands, word) && (len(rest) == 0 || !isPositional(rest[0]) || k.box(rest[0]) != ""):
		return suggestion{args: l.as(nil, l.words...)}
	case slices.Contains(hostCommands, word) && (isShort || word == "mcp"):
		command := text.Quote(append([]string{a.Name}, l.words...)...)
		return suggestion{note: fmt.Sprintf("Run `%s` without agentbox: new boxes use the account and settings that %s has here.", command, a.Title)}
	}
	return suggestion{}
}
