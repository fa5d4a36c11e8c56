package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"agentbox/app"
	"agentbox/app/box"
	"agentbox/app/box/providers"
	"agentbox/internal/spelling"
	"agentbox/internal/text"
	"agentbox/schema"
)

const (
	// maxCorrections is how many mistakes in one line a suggestion corrects.
	maxCorrections = 4
	// maxSuggestedWords is the length of the longest line that gets a suggestion.
	maxSuggestedWords = 200
	// maxShownWord is the size of the longest word that a suggestion repeats.
	maxShownWord = 1000
)

// suggestion is the command that the user most likely meant. The zero value is no suggestion.
type suggestion struct {
	// note says why, where the command alone does not.
	note string
	// args follow "agentbox". They are nil if the note is the whole remedy.
	args []string
}

func (s suggestion) isEmpty() bool { return s.note == "" && s.args == nil }

// known holds the names on this machine that a suggestion depends on.
type known struct {
	boxes, agents []string
	// onlyBox is empty unless the project has exactly one.
	onlyBox string
}

func knownNames(ctx context.Context) (k known) {
	names, err := app.OpenNames(".")
	if err != nil {
		return k
	}
	for _, b := range names.Boxes(ctx) {
		k.boxes = append(k.boxes, b.Name)
	}
	for _, a := range names.Agents(ctx) {
		k.agents = append(k.agents, a.Name)
	}
	k.onlyBox = names.OnlyBox()
	return k
}

// box returns the box that a word stands for, as a number from `agentbox ls` or as a name with at most one mistake.
func (k known) box(word string) string {
	if index, err := strconv.Atoi(word); err == nil && index >= 1 && index <= len(k.boxes) {
		return word
	}
	return spelling.Within(min(len(word)/5, 1), word, k.boxes)
}

// suggest finds the command that was most likely meant by args, which have failed with err.
// It corrects one mistake at a time, and offers only a command that parses.
func suggest(args []string, err error, k known) (s suggestion) {
	if len(args) > maxSuggestedWords {
		return s
	}
	l := parseLine(args)
	if l.err == nil {
		return correctFailure(l, err, k)
	}
	typed := l.path()
	for range maxCorrections {
		next := correctUsage(l, k)
		if next.isEmpty() {
			break
		} else if next.args == nil {
			return next
		}
		s = suggestion{note: cmp.Or(s.note, next.note), args: next.args}
		l = parseLine(next.args)
		if l.err == nil {
			return s
		}
	}
	if slices.Equal(l.path(), typed) {
		return suggestion{}
	}
	// The command is known, and its arguments are not.
	return suggestion{args: append(l.path(), "--help")}
}

// correctUsage corrects the first mistake of a line that does not parse.
func correctUsage(l line, k known) suggestion {
	for _, correct := range []func(line, known) suggestion{correctForAgent, correctCommand, correctFlag, correctArguments} {
		if s := correct(l, k); !s.isEmpty() {
			return s
		}
	}
	return suggestion{}
}

// hasRemedy reports whether correctFailure may know what to run after an error that is not one of usage.
func hasRemedy(err error) bool {
	return errors.As(err, new(providers.NoEngineError)) || errors.As(err, new(box.NotFoundError))
}

// correctFailure corrects a line that parses, and has failed with err.
func correctFailure(l line, err error, k known) suggestion {
	if errors.As(err, new(providers.NoEngineError)) {
		return onFallback(l)
	}
	if errors.As(err, new(schema.SettingError)) && l.is("config set") {
		return correctSetting(l)
	}
	if unknown, ok := errors.AsType[app.UnknownProviderError](err); ok {
		at := slices.Index(l.words, string(unknown))
		if nearest := nearestProvider(string(unknown)); at >= 0 && nearest != "" {
			return suggestion{args: l.replacing(at, nearest)}
		}
	}
	if notFound, ok := errors.AsType[box.NotFoundError](err); ok {
		return correctBox(l, notFound, k)
	}
	return suggestion{}
}

// correctBox corrects a word that stands where a box is expected, and is none.
func correctBox(l line, notFound box.NotFoundError, k known) suggestion {
	at := slices.IndexFunc(l.beforeDash(), func(word string) bool {
		return word == notFound.Reference || strings.HasPrefix(word, notFound.Reference+":")
	})
	_, notANumber := strconv.Atoi(notFound.Reference)
	switch {
	case at < 0:
	case notFound.Nearest != "" && l.is("destroy"):
		// A guess must not inherit --yes or --discard.
		return suggestion{args: l.with(notFound.Nearest)}
	case l.is("send") && k.box(notFound.Reference) == "" && k.onlyBox != "":
		return suggestion{args: l.replacing(at, k.onlyBox, l.words[at])}
	case notFound.Nearest != "":
		return suggestion{args: l.replacing(at, notFound.Nearest+strings.TrimPrefix(l.words[at], notFound.Reference))}
	case passesOn(l.cmd) && !slices.Contains(l.words, "--") && notANumber != nil:
		return suggestion{args: withDashAt(l, at)}
	}
	return suggestion{}
}

// onFallback is the same command on the provider that needs no Docker.
func onFallback(l line) suggestion {
	var words []string
	own := l.beforeDash()
	for i := 0; i < len(own); i++ {
		flag, takesNext := l.flagIn(own[i])
		isForksProvider := l.is("fork") && slices.Contains(l.positions(), i)
		isProviderFlag := flag != nil && flag.Name == "provider"
		if !isForksProvider && !isProviderFlag {
			words = append(words, own[i])
		} else if takesNext {
			i++
		}
	}
	l.provider = providers.Fallback
	return suggestion{args: l.with(append(words, l.words[len(own):]...)...)}
}

// withSuggestion adds a suggestion to an error, with the command on a line of its own.
func withSuggestion(err error, s suggestion) error {
	if s.note != "" {
		err = fmt.Errorf("%w\n%s", err, s.note)
	}
	if s.args == nil {
		return err
	}
	words := []string{"agentbox"}
	for _, word := range s.args {
		if len(word) > maxShownWord {
			word = "..."
		}
		words = append(words, word)
	}
	return fmt.Errorf("%w\nYou may want:\n  %s", err, text.Quote(words...))
}

// explainUsage rewords an error from parsing the command line, and points to the command's help.
func explainUsage(cmd *cobra.Command, err error) error {
	message := strings.TrimSpace(err.Error())
	takesNoArguments := strings.HasPrefix(message, "unknown command") && !cmd.HasSubCommands()
	if notANumber, ok := errors.AsType[*strconv.NumError](err); ok {
		message = strings.Replace(message, notANumber.Error(), "it is not a value that this flag takes", 1)
	} else if strings.Contains(message, " arg(s)") || takesNoArguments {
		message = "wrong number of arguments\nUsage: " + cmd.UseLine()
	}
	if cmd.Name() == "help" {
		return errors.New(message)
	}
	return fmt.Errorf("%s\nRun `%s --help`", message, cmd.CommandPath())
}
