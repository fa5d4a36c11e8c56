package cli

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"agentbox/app"
	"agentbox/app/box/providers"
	"agentbox/internal/text"
)

const (
	// completionTimeout ends the git commands and the requests of one completion.
	completionTimeout = 2 * time.Second
	maxCompletions    = 2000
)

// completable matches the names that are offered. Names come from repositories and boxes, and a shell may expand them.
var completable = text.LazyRegexp(`^[\pL\pN_@%+=:,./][\pL\pM\pN_@%+=:,./-]*$`)

// completion is one press of the Tab key.
type completion struct {
	names app.Names
	cmd   *cobra.Command
	// args are the arguments before the word, and word is what has been typed of it.
	args []string
	word string
}

// source lists the values of a flag or an argument, and tells the shell what to do with them.
type source func(context.Context, completion) ([]app.Name, cobra.ShellCompDirective)

// addCompletions gives every flag and argument at or below cmd its completion, from the tables in complete_sources.go.
func addCompletions(cmd *cobra.Command) {
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if flag.NoOptDefVal == "" {
			cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag.Name, completeWith(flagSource(cmd, flag))))
		}
	})
	if cmd.ValidArgs == nil && cmd.Name() != "help" {
		cmd.ValidArgsFunction = completeWith(completeArgument)
	}
	for _, sub := range cmd.Commands() {
		addCompletions(sub)
	}
}

// completeWith runs a source in the folder of -w, and keeps the names that start with the word.
func completeWith(list source) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, word string) ([]cobra.Completion, cobra.ShellCompDirective) {
		names, err := app.OpenNames(workspaceOf(cmd))
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
		defer cancel()
		found, directive := list(ctx, completion{names: names, cmd: cmd, args: args, word: word})

		var offered []cobra.Completion
		seen := map[string]bool{}
		for _, name := range found {
			fits := strings.HasPrefix(name.Name, word) && completable().MatchString(name.Name)
			if fits && !seen[name.Name] && len(offered) < maxCompletions {
				seen[name.Name] = true
				offered = append(offered, strings.TrimSuffix(cobra.CompletionWithDesc(name.Name, text.Line(name.About)), "\t"))
			}
		}
		return offered, directive
	}
}

// workspaceOf is the folder of -w, or else the current one. A shell may pass it on with ~ unexpanded.
func workspaceOf(cmd *cobra.Command) string {
	flag := cmd.Flags().Lookup("workspace")
	if flag == nil {
		return "."
	}
	if rest, ok := strings.CutPrefix(flag.Value.String(), "~/"); ok {
		return filepath.Join(os.Getenv("HOME"), rest)
	}
	return flag.Value.String()
}

// flagSource finds a flag's source by its name, or else by the placeholder in its help.
func flagSource(cmd *cobra.Command, flag *pflag.Flag) source {
	placeholder, _ := pflag.UnquoteUsage(flag)
	return sourceOf(cmd, "--"+flag.Name, placeholder)
}

// sourceOf returns the source of the first key that has one. An entry for the command comes before a general one.
func sourceOf(cmd *cobra.Command, keys ...string) source {
	path := strings.TrimPrefix(cmd.CommandPath(), "agentbox ")
	for _, key := range keys {
		for _, entry := range []string{path + " " + key, key} {
			if found := sources[entry]; found != nil {
				return found
			}
		}
	}
	return nothing
}

// placeholder is an argument in a command's usage line, such as BOX or [box...].
type placeholder struct {
	// name is in lower case.
	name               string
	optional, repeated bool
}

var (
	// notPlaceholders matches the parts of a usage line that are flags, or that follow "--".
	notPlaceholders    = text.LazyRegexp(`\[flags\]|\[?--.*`)
	placeholderPattern = text.LazyRegexp(`\[saved box\]|\S+`)
)

func placeholdersOf(cmd *cobra.Command) (all []placeholder) {
	_, usage, _ := strings.Cut(cmd.Use, " ")
	for _, word := range placeholderPattern().FindAllString(notPlaceholders().ReplaceAllString(usage, ""), -1) {
		all = append(all, placeholder{
			name:     strings.ToLower(strings.Trim(word, "[].,")),
			optional: strings.HasPrefix(word, "["),
			repeated: strings.Contains(word, "..."),
		})
	}
	return all
}

// completeArgument completes the placeholder at the cursor. Where the first one may be left out, it completes the second too.
func completeArgument(ctx context.Context, c completion) ([]app.Name, cobra.ShellCompDirective) {
	if c.cmd.Parent() == c.cmd.Root() && providers.Exists(c.cmd.Name()) {
		return commandsWithProvider(ctx, c)
	}
	all := placeholdersOf(c.cmd)
	at := len(c.args)
	if last := len(all) - 1; last >= 0 && all[last].repeated {
		at = min(at, last)
	}
	if at > len(all) && passesOn(c.cmd) {
		// These are the arguments of a program, whose files are a copy of those here.
		return hostFiles(ctx, c)
	} else if at >= len(all) {
		return nothing(ctx, c)
	}
	names, directive := sourceOf(c.cmd, all[at].name)(ctx, c)
	if at == 0 && len(all) > 1 && all[0].optional && all[1].name != "arguments" {
		second, _ := sourceOf(c.cmd, all[1].name)(ctx, c)
		names = append(names, second...)
	}
	if all[at].repeated {
		names = slices.DeleteFunc(names, func(name app.Name) bool { return slices.Contains(c.args, name.Name) })
	}
	return names, directive
}
