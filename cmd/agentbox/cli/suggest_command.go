package cli

import (
	"cmp"
	"slices"
	"strings"

	"agentbox/app/box/providers"
	"agentbox/internal/agent"
	"agentbox/internal/spelling"
)

// commandSynonyms maps what users of git, Docker and other tools type to the command that does it here.
var commandSynonyms = map[string]string{
	"ps": "ls", "boxes": "ls", "inspect": "status", "info": "status", "show": "status", "stats": "top",
	"exec": "shell", "sh": "shell", "bash": "shell", "enter": "shell", "copy": "cp",
	"new": "create", "up": "create", "clone": "create", "build": "prepare", "setup": "install", "settings": "config",
	"remove": "destroy", "delete": "destroy", "down": "destroy", "kill": "stop", "clean": "prune", "gc": "prune",
	"resume": "attach", "continue": "attach", "connect": "attach", "join": "attach", "open": "attach",
	"push": "git push", "pull": "git pull", "fetch": "git fetch", "pr": "git pr", "branch": "git branch",
	"switch": "checkout", "revert": "undo", "login": "claude login", "tasks": "queue list", "cancel": "queue cancel",
	"snapshot": "checkpoint create", "snapshots": "checkpoint ls", "checkpoints": "checkpoint ls", "images": "checkpoint ls",
	"restart": "services restart", "allow": "network allow", "reject": "deny",

	"git diff": "diff", "git log": "log", "git merge": "merge", "git apply": "apply", "git switch": "git checkout",
	"checkpoint delete": "checkpoint rm", "checkpoint remove": "checkpoint rm", "checkpoint save": "checkpoint create",
	"queue rm": "queue cancel", "queue remove": "queue cancel", "queue status": "queue list",
	"config show": "config list", "config rm": "config unset", "config delete": "config unset",
	"relay restart": "relay stop", "relay logs": "relay status", "relay log": "relay status",
}

// synonymNotes explain the synonyms whose command may do less than the user expects.
var synonymNotes = map[string]string{
	"pull":          "`agentbox merge` brings a box's commits here. `agentbox git pull` runs git pull in the box.",
	"restart":       "`agentbox stop` and then `agentbox start` restart the whole box.",
	"relay restart": "The relay starts again with your next command.",
}

// correctCommand corrects a word that stands where a command is expected, and is none.
func correctCommand(l line, k known) suggestion {
	positions := l.positions()
	if l.is("help") && len(positions) > 0 {
		return correctHelpTopic(l, k)
	}
	takesArguments := len(placeholdersOf(l.cmd)) > 0
	if !l.cmd.HasSubCommands() || takesArguments || len(positions) == 0 {
		return suggestion{}
	}
	at := positions[0]
	word := l.words[at]
	others := slices.Concat(l.words[:at], l.words[at+1:])
	typed := strings.Join(append(l.path(), word), " ")
	if command, found := commandSynonyms[typed]; found {
		return suggestion{note: synonymNotes[typed], args: l.as(strings.Fields(command), others...)}
	}
	if slices.Contains(k.boxes, word) {
		return boxBeforeCommand(l, word, others)
	}
	if s := impliedCommand(l, k, word); !s.isEmpty() {
		return s
	}
	var commands []string
	for _, sub := range l.cmd.Commands() {
		if sub.IsAvailableCommand() || providers.Exists(sub.Name()) {
			commands = append(append(commands, sub.Name()), sub.Aliases...)
		}
	}
	if nearest := cmp.Or(onlyOneStartingWith(word, commands), spelling.Within(min(len(word)/3, 2), word, commands)); nearest != "" {
		return suggestion{args: l.as(append(l.path(), nearest), others...)}
	}
	switch {
	case l.is("git"):
		return gitInShell(l, k, word, others)
	case k.box(word) != "":
		return boxBeforeCommand(l, k.box(word), others)
	}
	return suggestion{}
}

// onlyOneStartingWith returns the candidate that word abbreviates, if there is just one.
func onlyOneStartingWith(word string, candidates []string) string {
	started := slices.DeleteFunc(slices.Clone(candidates), func(candidate string) bool { return !strings.HasPrefix(candidate, word) })
	if len(started) != 1 {
		return ""
	}
	return started[0]
}

// correctHelpTopic corrects the command in `agentbox help COMMAND`.
func correctHelpTopic(l line, k known) suggestion {
	meant := correctCommand(parseLine(l.words), k)
	if meant.args == nil {
		return suggestion{}
	}
	return suggestion{args: l.with(parseLine(meant.args).path()...)}
}

// boxBeforeCommand corrects `agentbox BOX`, `agentbox BOX diff` and `agentbox git BOX push`.
func boxBeforeCommand(l line, name string, others []string) suggestion {
	switch {
	case len(others) > 0 && isPositional(others[0]):
		return suggestion{args: l.with(slices.Concat(others[:1], []string{name}, others[1:])...)}
	case l.is("checkpoint"):
		return suggestion{args: l.with(slices.Concat([]string{"create", name}, others)...)}
	case l.is("") && slices.Contains(others, "--"):
		return suggestion{args: slices.Concat([]string{"shell", name}, others)}
	case l.is(""):
		return suggestion{args: slices.Concat([]string{"attach", name}, others)}
	}
	return suggestion{}
}

// impliedCommand corrects a prompt, an agent or a setting that lacks its command.
func impliedCommand(l line, k known, word string) suggestion {
	isPrompt := strings.Contains(word, " ")
	switch {
	case l.is("") && isPrompt:
		return suggestion{args: l.as([]string{agent.All[0].Name}, l.words...)}
	case l.is("queue") && isPrompt:
		return suggestion{args: l.as([]string{"queue", "add"}, l.words...)}
	case (l.is("") || l.is("agent")) && slices.Contains(k.agents, word):
		return suggestion{args: l.as([]string{"agent", "start"}, l.words...)}
	case l.is("config") && strings.Contains(word, "."):
		if len(l.positions()) == 1 && !strings.Contains(word, "=") {
			return suggestion{args: l.as([]string{"config", "get"}, l.words...)}
		}
		return suggestion{args: l.as([]string{"config", "set"}, l.words...)}
	}
	for _, a := range agent.All {
		if l.is("") && slices.Contains(a.Aliases, word) {
			return suggestion{args: l.replacing(slices.Index(l.words, word), a.Name)}
		}
	}
	return suggestion{}
}

// gitInShell runs a git command that `agentbox git` lacks.
func gitInShell(l line, k known, verb string, others []string) suggestion {
	shell := []string{"shell"}
	if len(others) > 0 && slices.Contains(k.boxes, others[0]) {
		shell = append(shell, others[0])
		others = others[1:]
	}
	return suggestion{args: l.as(shell, slices.Concat([]string{"--", "git", verb}, others)...)}
}
