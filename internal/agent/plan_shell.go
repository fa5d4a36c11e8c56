package agent

import (
	"slices"
	"strings"

	"agentbox/internal/text"
)

// readers are the programs that only read, each with the starts of the options that make it write or run another program.
var readers = map[string][]string{
	"basename": nil, "cat": nil, "cd": nil, "cmp": nil, "column": nil, "comm": nil, "cut": nil, "df": nil, "diff": nil,
	"dirname": nil, "du": nil, "echo": nil, "false": nil, "grep": nil, "head": nil, "id": nil, "jq": nil, "ls": nil,
	"nl": nil, "od": nil, "printenv": nil, "printf": nil, "ps": nil, "pwd": nil, "readlink": nil, "realpath": nil,
	"stat": nil, "tail": nil, "test": nil, "tr": nil, "true": nil, "type": nil, "uname": nil, "wc": nil, "which": nil,
	"file": {"-C", "--co"},
	"find": {"-delete", "-exec", "-ok", "-fprint", "-fls"},
	"rg":   {"--pre=", "--pre ", "--hostname-bin"},
	"sort": {"-o", "--o", "--co"},
	"tree": {"-o", "-R"},
}

var (
	gitReaders = []string{"blame", "cat-file", "describe", "diff", "grep", "log", "ls-files", "ls-tree", "merge-base",
		"rev-list", "rev-parse", "shortlog", "show", "show-ref", "status"}
	// otherReaders matches the commands that only read in some of their forms.
	otherReaders = text.LazyRegexp(`^(` +
		`git branch( (-a|-r|-vv?|--all|--list|--show-current))*|git remote( -v)?|git (stash|worktree) list|` +
		`gh (pr|issue|run) (view|list|diff|checks)( .*)?|agentbox-ctl status|uniq( -\w+)*)$`)
	// sedPrints matches a script of sed that only prints ranges of lines.
	sedPrints = text.LazyRegexp(`^((\d+|\$|/[^/]*/)(, ?(\+?\d+|\$|/[^/]*/))? ?p[; ]*)+$`)

	// shellToken matches spaces, a redirection that writes no file, an operator between commands, or a word. A word
	// has no way to run a command: no backquote and no parenthesis, except in quotes where they are plain text.
	shellToken = text.LazyRegexp(`^(?:([ \t]+|[12&]?> ?/dev/null|[12]?>&[12])|(&&|\|\|?|[;\n])|` +
		`((?:'[^']*'|"(?:[^"\\$` + "`" + `]|\\.|\$\w)*\$?"|\\.|\$\w|[^\s'"\\$` + "`" + `;&|<>(){}#])+))`)
	shellQuotes = strings.NewReplacer(`'`, "", `"`, "", `\`, "")
)

// isReadOnly reports whether a command line surely changes nothing. It knows few programs and little of the shell's syntax,
// and is false for the rest. It stops a model's mistakes, and is no sandbox.
func isReadOnly(line string) bool {
	var words []string
	for line != "" {
		token := shellToken().FindStringSubmatch(line)
		switch {
		case token == nil:
			return false
		case strings.Contains(token[1], ">") && !endsWord(line[len(token[0]):]):
			return false
		case token[2] != "" && !isReader(words):
			return false
		case token[2] != "":
			words = nil
		case token[3] != "":
			words = append(words, shellQuotes.Replace(token[3]))
		}
		line = line[len(token[0]):]
	}
	return isReader(words)
}

// endsWord reports whether the rest of a line starts with something that ends a word.
func endsWord(rest string) bool { return rest == "" || strings.ContainsAny(rest[:1], " \t\n;&|") }

func isReader(words []string) bool {
	if len(words) == 0 || otherReaders().MatchString(strings.Join(words, " ")) {
		return true
	}
	program := words[0]
	args := words[1:]
	if program == "git" {
		return isGitReader(args)
	}
	if program == "sed" {
		return len(args) > 1 && args[0] == "-n" && sedPrints().MatchString(args[1]) && !hasAnyOption(args[2:], []string{"-"})
	}
	writing, known := readers[program]
	return known && !hasAnyOption(args, writing)
}

func isGitReader(args []string) bool {
	switch {
	case len(args) == 0:
		return false
	case args[0] == "--no-pager":
		return isGitReader(args[1:])
	case args[0] == "-C" && len(args) > 1:
		return isGitReader(args[2:])
	}
	return slices.Contains(gitReaders, args[0]) && !hasAnyOption(args, []string{"--ou", "--op", "-O"})
}

// hasAnyOption reports whether an argument starts with one of the options, or has it in a group of one-letter options.
func hasAnyOption(args, options []string) bool {
	for _, arg := range args {
		isGroup := strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "--")
		for _, option := range options {
			if strings.HasPrefix(arg+" ", option) || isGroup && len(option) == 2 && strings.Contains(arg, option[1:]) {
				return true
			}
		}
	}
	return false
}
