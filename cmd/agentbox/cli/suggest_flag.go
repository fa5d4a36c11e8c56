package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"agentbox/app/box/providers"
	"agentbox/internal/spelling"
	"agentbox/schema"
)

// flagSynonyms maps the flags of other tools to the ones that do the same here. Each applies where a command lacks the
// first and has the second.
var flagSynonyms = map[string]string{
	"-f": "yes", "--force": "yes", "-a": "global", "--all": "global", "-v": verboseFlag, "--debug": verboseFlag,
	"--detach": "no-attach", "--branch": "use-branch", "--from": "from-branch", "--checkpoint": "snapshot",
	"--dir": "workspace", "--cd": "workspace", "--project": "workspace", "-C": "workspace", "-m": "model", "--mem": "memory", "--lines": "tail",
}

var providerSynonyms = map[string]string{"k8s": "kubernetes", "podman": "docker", "colima": "docker", "orbstack": "docker"}

// terminalFlags are what `docker exec` needs, and `agentbox shell` does not.
var terminalFlags = []string{"-it", "-ti", "-i", "-t"}

// correctFlag corrects a flag that the command lacks, or a provider that does not exist.
func correctFlag(l line, _ known) suggestion {
	unknown, isUnknown := errors.AsType[*pflag.NotExistError](l.err)
	if isUnknown && unknown.GetSpecifiedName() == "provider" && l.provider != "" {
		l.provider = ""
		return suggestion{note: "Only a command that makes or prepares boxes takes a provider.", args: l.with(l.words...)}
	}
	words := l.beforeDash()
	// What follows the box may be a command with flags of its own.
	if positions := l.positions(); passesOn(l.cmd) && l.cmd.Flags().Lookup("provider") == nil && len(positions) > 0 {
		words = words[:positions[0]]
	}
	for i := 0; i < len(words); i++ {
		flag, takesNext := l.flagIn(words[i])
		switch {
		case isPositional(words[i]):
		case flag == nil && l.is("shell") && slices.Contains(terminalFlags, words[i]):
			return suggestion{args: l.replacing(i)}
		case flag == nil && (words[i] == "-y" || words[i] == "--yes"):
			note := fmt.Sprintf("`%s` needs no %s: leave it out.", l.cmd.CommandPath(), words[i])
			return suggestion{note: note, args: l.replacing(i)}
		case flag == nil:
			if meant := intendedFlag(l, words[i], 2); meant != "" {
				return suggestion{args: l.replacing(i, meant)}
			}
		case flag.Name == "provider":
			if s := correctProvider(l, i, takesNext); !s.isEmpty() {
				return s
			}
		}
		if takesNext {
			i++
		}
	}
	return suggestion{}
}

// intendedFlag returns the word for the command's flag that was most likely meant, or "".
func intendedFlag(l line, word string, maxMistakes int) string {
	name, _, _ := strings.Cut(word, "=")
	value := strings.TrimPrefix(word, name)
	var flags []string
	l.cmd.Flags().VisitAll(func(flag *pflag.Flag) { flags = append(flags, flag.Name) })
	if synonym := flagSynonyms[name]; slices.Contains(flags, synonym) {
		return "--" + synonym + value
	}
	if nearest := spelling.Within(min(len(strings.TrimLeft(name, "-"))/3, maxMistakes), name, flags); nearest != "" && len(name) > len("-it") {
		return "--" + nearest + value
	}
	return ""
}

// correctProvider corrects the value of the --provider or -p at an index.
func correctProvider(l line, at int, takesNext bool) suggestion {
	flag := l.words[at]
	_, value, _ := strings.Cut(flag, "=")
	if takesNext && at+1 < len(l.words) {
		at++
		value = l.words[at]
	}
	if value == "" || providers.Exists(value) {
		return suggestion{}
	}
	if nearest := nearestProvider(value); nearest != "" {
		return suggestion{args: l.replacing(at, strings.TrimSuffix(l.words[at], value)+nearest)}
	}
	if flag == "-p" && l.cmd.Flags().Lookup("prompt") != nil {
		return suggestion{note: providerNote, args: l.replacing(at-1, "--prompt")}
	}
	return suggestion{}
}

const providerNote = "Here -p is short for --provider."

func nearestProvider(word string) string {
	return cmp.Or(providerSynonyms[word], spelling.Nearest(word, providers.Names()))
}

// correctArguments corrects a missing "--", and a value that lacks its flag or its box.
func correctArguments(l line, k known) suggestion {
	positions := l.positions()
	switch {
	case l.is("config set"):
		return correctSetting(l)
	case passesOn(l.cmd) && !l.is("queue add") && !l.is("agent start"):
		return correctMissingDash(l, k)
	case len(positions) == 0:
		return suggestion{}
	}
	at := positions[0]
	word := l.words[at]
	switch {
	case l.cmd.Flags().Lookup("provider") != nil && providers.Exists(word):
		return suggestion{args: l.replacing(at, "--provider", word)}
	case l.is("run") && slices.Contains(k.agents, word):
		return suggestion{args: l.replacing(at, "--agent", word)}
	case l.is("run"):
		return suggestion{args: joinedAfter(l, positions, "--prompt")}
	case l.is("ralph") && strings.Contains(word, " "):
		return suggestion{args: l.replacing(at, "--goal", word)}
	case l.is("queue add") && len(positions) > 1:
		return suggestion{args: joinedAfter(l, positions)}
	case l.is("create") && len(positions) == 1:
		return suggestion{args: l.replacing(at, nameOrFolderFlag(word), word)}
	case l.is("deny") && len(positions) > 1:
		return suggestion{args: joinedAfter(l, positions[1:], "--reason")}
	case l.is("checkpoint create") && len(positions) == 2:
		return suggestion{args: l.replacing(positions[1], "--name", l.words[positions[1]])}
	case l.is("ls") && k.box(word) != "":
		return suggestion{args: l.as([]string{"status"}, l.words...)}
	case strings.Contains(l.cmd.Use, " BOX ") && k.box(word) == "" && k.onlyBox != "":
		return suggestion{args: l.replacing(at, k.onlyBox, word)}
	}
	return suggestion{}
}

// nameOrFolderFlag is the flag for a word that stands alone after a command that makes a box.
func nameOrFolderFlag(word string) string {
	if isPath(word) {
		return "--workspace"
	}
	return "--name"
}

// isPath reports whether a word is written as a path. A bare name is not, even if a folder has it.
func isPath(word string) bool {
	return word == "." || word == ".." || strings.Contains(word, "/") && !strings.Contains(word, " ")
}

// joinedAfter returns the line with the words at the positions moved to the front and joined into one, after any flag.
func joinedAfter(l line, positions []int, flag ...string) []string {
	var joined, others []string
	for i, word := range l.words {
		if slices.Contains(positions, i) {
			joined = append(joined, word)
		} else {
			others = append(others, word)
		}
	}
	return l.with(slices.Concat(flag, []string{strings.Join(joined, " ")}, others)...)
}

// passesOn reports whether a command takes arguments after "--".
func passesOn(cmd *cobra.Command) bool { return strings.Contains(cmd.Use, "[-- ") }

// correctMissingDash puts "--" before the first word that is neither the box nor one of the command's flags.
func correctMissingDash(l line, k known) suggestion {
	if slices.Contains(l.words, "--") {
		return suggestion{}
	}
	hasBox := false
	for i := 0; i < len(l.words); i++ {
		word := l.words[i]
		if flag, takesNext := l.flagIn(word); flag != nil {
			if takesNext {
				i++
			}
			continue
		}
		if name := k.box(word); name != "" && !hasBox {
			hasBox = true
			l.words = slices.Concat(l.words[:i], []string{name}, l.words[i+1:])
			continue
		}
		return suggestion{args: withDashAt(l, i)}
	}
	return suggestion{}
}

// withDashAt returns the line with "--" before the word at an index. A whole shell command gets a shell.
func withDashAt(l line, at int) []string {
	word := l.words[at]
	isLast := at == len(l.words)-1
	switch {
	case l.is("shell") && word == "-c":
		return l.replacing(at, "--", "sh", "-c")
	case l.is("shell") && isLast && strings.Contains(word, " "):
		return l.replacing(at, "--", "sh", "-c", word)
	}
	return l.replacing(at, "--", word)
}

// correctSetting corrects KEY=VALUE, and a list that is written as separate words or with commas.
func correctSetting(l line) suggestion {
	var flags, values []string
	for _, word := range l.words {
		if isPositional(word) {
			values = append(values, word)
		} else {
			flags = append(flags, word)
		}
	}
	if len(values) == 0 {
		return suggestion{}
	}
	key, value, hasValue := strings.Cut(values[0], "=")
	values = values[1:]
	if hasValue {
		values = slices.Insert(values, 0, value)
	}
	if written := strings.Join(values, " "); schema.IsListSetting(key) && written != "" {
		items := strings.FieldsFunc(strings.Trim(written, "[]"), func(r rune) bool { return r == ',' || r == ' ' })
		if written[0] != '[' || len(values) > 1 {
			return suggestion{args: l.with(append(flags, key, schema.ListText(items))...)}
		}
	}
	if hasValue {
		return suggestion{args: l.with(slices.Concat(flags, []string{key}, values)...)}
	}
	return suggestion{}
}
