package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"agentbox/app"
	"agentbox/app/box/providers"
)

// splitProvider takes the provider off the front of `agentbox local claude`. It is empty if no command follows one.
func splitProvider(args []string) (provider string, rest []string) {
	isVerbose := func(arg string) bool { return arg == "--"+verboseFlag }
	words := slices.DeleteFunc(slices.Clone(args), isVerbose)
	if len(words) < 2 || !providers.Exists(words[0]) || strings.HasPrefix(words[1], "-") || words[1] == "login" {
		return "", args
	}
	at := slices.Index(args, words[0])
	return words[0], slices.Concat(args[:at], args[at+1:])
}

// forCobra turns `agentbox local claude` into `agentbox claude --provider local`.
func forCobra(args []string) []string {
	if len(args) > 1 && (args[0] == cobra.ShellCompRequestCmd || args[0] == cobra.ShellCompNoDescRequestCmd) {
		return forCompletion(args)
	}
	provider, rest := splitProvider(args)
	if provider == "" {
		return args
	}
	afterCommand := slices.IndexFunc(rest, isPositional) + 1
	return slices.Concat(rest[:afterCommand], []string{"--provider", provider}, rest[afterCommand:])
}

// forCompletion leaves out a provider before a command, since no completion depends on it. The last argument is the word to complete.
func forCompletion(args []string) []string {
	last := len(args) - 1
	_, rest := splitProvider(args[1:last])
	if len(rest) == 1 {
		// The command of docker:HOST is that of docker.
		name, _ := providers.Split(rest[0])
		rest = []string{name}
	}
	return slices.Concat(args[:1], rest, args[last:])
}

func isPositional(word string) bool { return word == "-" || !strings.HasPrefix(word, "-") }

// line is a command line that has been parsed, and not run.
type line struct {
	// provider is the one before the command, if any.
	provider string
	// cmd is the deepest command that the line names, and words are all that is not part of that name.
	cmd   *cobra.Command
	words []string
	// err is why the line is refused.
	err error
}

// parseLine checks a command line as cobra does before it runs one.
func parseLine(args []string) (l line) {
	l.provider, args = splitProvider(args)
	root := Commands()
	root.InitDefaultCompletionCmd()
	l.cmd, l.words, l.err = root.Find(args)
	if l.err == nil {
		l.err = l.check()
	}
	return l
}

func (l line) check() error {
	words := l.words
	if l.provider != "" {
		words = slices.Concat([]string{"--provider", l.provider}, words)
	}
	l.cmd.InitDefaultHelpFlag()
	l.cmd.InitDefaultVersionFlag()
	if err := l.cmd.ParseFlags(words); err != nil || l.cmd.Flags().Changed("help") {
		return err
	}
	return cmp.Or(l.cmd.ValidateArgs(l.cmd.Flags().Args()), checkProviderFlag(l.cmd), l.cmd.ValidateRequiredFlags(), l.cmd.ValidateFlagGroups())
}

func checkProviderFlag(cmd *cobra.Command) error {
	if flag := cmd.Flags().Lookup("provider"); flag != nil {
		return app.CheckProvider(flag.Value.String())
	}
	return nil
}

// path is the name of the line's command, without "agentbox".
func (l line) path() []string { return strings.Fields(l.cmd.CommandPath())[1:] }

// is reports whether the line's command has this name, such as "queue add".
func (l line) is(name string) bool { return strings.Join(l.path(), " ") == name }

// with returns the arguments of the same command with other words.
func (l line) with(words ...string) []string { return l.as(l.path(), words...) }

// as returns the arguments of another command, with the same provider.
func (l line) as(path []string, words ...string) []string {
	return slices.Concat(strings.Fields(l.provider), path, words)
}

// replacing returns the line's arguments with the word at an index replaced by any number of others.
func (l line) replacing(at int, words ...string) []string {
	return l.with(slices.Concat(l.words[:at], words, l.words[at+1:])...)
}

// beforeDash is the words up to any "--".
func (l line) beforeDash() []string {
	if dash := slices.Index(l.words, "--"); dash >= 0 {
		return l.words[:dash]
	}
	return l.words
}

// positions lists the indexes of the words before any "--" that are not flags or the values of the command's flags.
func (l line) positions() (indexes []int) {
	words := l.beforeDash()
	for i := 0; i < len(words); i++ {
		if isPositional(words[i]) {
			indexes = append(indexes, i)
		} else if _, takesNext := l.flagIn(words[i]); takesNext {
			i++
		}
	}
	return indexes
}

// flagIn returns the command's flag that a word gives, or the last of a group such as -yd. It is nil for any other word.
// takesNext is set if the flag's value is the next word.
func (l line) flagIn(word string) (flag *pflag.Flag, takesNext bool) {
	flags := l.cmd.Flags()
	flags.AddFlagSet(l.cmd.InheritedFlags())
	if long, ok := strings.CutPrefix(word, "--"); ok {
		name, _, hasValue := strings.Cut(long, "=")
		flag = flags.Lookup(name)
		return flag, flag != nil && flag.NoOptDefVal == "" && !hasValue
	}
	for i := 1; i < len(word) && word[0] == '-'; i++ {
		flag = flags.ShorthandLookup(word[i : i+1])
		if flag == nil {
			return nil, false
		}
		if flag.NoOptDefVal == "" {
			return flag, i == len(word)-1
		}
	}
	return flag, false
}
