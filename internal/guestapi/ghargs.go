package guestapi

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

const (
	// MaxGHBody limits the text of a pull request or a comment.
	MaxGHBody = 128 << 10
	// maxGHValue limits the size of every other argument, and maxGHArgs their number.
	maxGHValue = 4 << 10
	maxGHArgs  = 100
)

// GHCall is a gh command line that has passed the allowlist.
type GHCall struct {
	// Command is two words, such as "pr view".
	Command string
	// Selector is the positional argument. ParseGH does not validate it or --repo: the relay must.
	Selector string
	// Flags holds the values given, by long name.
	Flags map[string][]string
}

// ParseGH reads a command line with the flag parser that gh itself uses, so every spelling means the same.
// If help was asked for, the error is pflag.ErrHelp.
func ParseGH(args []string) (GHCall, error) {
	call := GHCall{Flags: map[string][]string{}}
	if len(args) > maxGHArgs {
		return call, fmt.Errorf("gh in a box takes at most %d arguments", maxGHArgs)
	}
	words, rest := splitGHCommand(args)
	command := strings.Join(words, " ")
	if ghCommands[command] == nil {
		if len(words) == 0 || words[0] == "help" || slices.Contains(rest, "--help") || slices.Contains(rest, "-h") {
			return call, pflag.ErrHelp
		}
		return call, fmt.Errorf("`gh %.80s` is not available in a box.\n%s", command, call.Usage())
	}
	call.Command = command

	flags := call.flagSet()
	err := flags.ParseAll(rest, func(flag *pflag.Flag, value string) error { return call.add(flag.Name, value) })
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		problem := fmt.Sprintf("%.80s is not available in a box. %s", strings.TrimPrefix(err.Error(), "unknown "), ghAdvice[unknown.GetSpecifiedName()])
		return call, fmt.Errorf("the %s\n%s", strings.TrimSpace(problem), call.Usage())
	} else if err != nil {
		return call, err
	}
	call.Selector = flags.Arg(0)
	if flags.NArg() > 1 || flags.NArg() == 1 && !call.Selects() || len(call.Selector) > maxGHValue {
		return call, fmt.Errorf("too many arguments: quote a value that has spaces.\n%s", call.Usage())
	}
	return call, nil
}

// splitGHCommand splits the command's two words from its flags. Only --repo may come before or between the words.
func splitGHCommand(args []string) (words, rest []string) {
	for len(args) > 0 && len(words) < 2 {
		switch arg := args[0]; {
		case (arg == "-R" || arg == "--repo") && len(args) > 1:
			rest = append(rest, args[:2]...)
			args = args[2:]
		case strings.HasPrefix(arg, "-R") || strings.HasPrefix(arg, "--repo="):
			rest = append(rest, arg)
			args = args[1:]
		case strings.HasPrefix(arg, "-"):
			return words, append(rest, args...)
		default:
			words = append(words, arg)
			args = args[1:]
		}
	}
	if len(words) == 2 && words[1] == "ls" {
		words[1] = "list"
	}
	return words, append(rest, args...)
}

func (c GHCall) flagSet() *pflag.FlagSet {
	flags := pflag.NewFlagSet("gh", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.StringP("repo", "R", "", "one of this project's remotes, as OWNER/NAME")
	for spelling, kind := range ghCommands[c.Command] {
		if long, short, _ := strings.Cut(spelling, ","); kind.isBool {
			flags.BoolP(long, short, false, "")
		} else {
			flags.StringP(long, short, "", kind.description)
		}
	}
	return flags
}

func (c GHCall) kind(flag string) ghKind {
	for spelling, kind := range ghCommands[c.Command] {
		if long, _, _ := strings.Cut(spelling, ","); long == flag {
			return kind
		}
	}
	return anyText
}

func (c GHCall) add(flag, value string) error {
	limit := maxGHValue
	if flag == "body" {
		limit = MaxGHBody
	}
	if len(value) > limit || strings.ContainsRune(value, 0) {
		return fmt.Errorf("--%s takes at most %d KiB of text", flag, limit>>10)
	} else if kind := c.kind(flag); !kind.allows(value) {
		return fmt.Errorf("in a box, --%s takes %s", flag, kind.description)
	}
	c.Flags[flag] = append(c.Flags[flag], value)
	return nil
}

// Selects reports whether the command acts on one existing pull request, issue or run.
func (c GHCall) Selects() bool {
	return !strings.HasSuffix(c.Command, " list") && c.Command != "pr create"
}

// Has reports whether a flag was given.
func (c GHCall) Has(flag string) bool { return len(c.Flags[flag]) > 0 }

// Get returns a flag's last value, which is the one that gh uses.
func (c GHCall) Get(flag string) string {
	if !c.Has(flag) {
		return ""
	}
	return c.Flags[flag][len(c.Flags[flag])-1]
}

// Set gives a flag one value.
func (c GHCall) Set(flag, value string) { c.Flags[flag] = []string{value} }

// Take removes a flag, and returns its last value.
func (c GHCall) Take(flag string) string {
	defer delete(c.Flags, flag)
	return c.Get(flag)
}

// CheckForHost refuses the flags that would read the host's files or environment if the host acted on them.
func (c GHCall) CheckForHost() error {
	for flag := range c.Flags {
		if c.kind(flag).boxOnly {
			return fmt.Errorf("--%s is for the box's gh to act on, never the host's", flag)
		}
	}
	return nil
}

// Args returns the call as arguments, in a form where no value can be parsed as a flag.
func (c GHCall) Args() []string {
	args := strings.Fields(c.Command)
	for _, flag := range slices.Sorted(maps.Keys(c.Flags)) {
		for _, value := range c.Flags[flag] {
			args = append(args, "--"+flag+"="+value)
		}
	}
	if c.Selector != "" {
		args = append(args, "--", c.Selector)
	}
	return args
}

// Usage lists the command's flags, or the commands if the call has none.
func (c GHCall) Usage() string {
	if c.Command == "" {
		return "In a box, gh runs on the host, with the login there, for this project's repository only. It supports:\n  gh " +
			strings.Join(slices.Sorted(maps.Keys(ghCommands)), "\n  gh ")
	}
	return fmt.Sprintf("In a box, `gh %s` supports:\n%s", c.Command, strings.TrimRight(c.flagSet().FlagUsages(), " \n"))
}
