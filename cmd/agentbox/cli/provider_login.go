package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"agentbox/app"
	"agentbox/app/box/providers"
	"agentbox/internal/text"
	"agentbox/provider"
)

// maxLoginValue limits a token, or any other value of a login.
const maxLoginValue = 16 << 10

func newProviderLogin(con *console, name string) *cobra.Command {
	cmd := withJSON(con, &cobra.Command{
		Use:     "login",
		Short:   "Check a token, and store it on this machine",
		Long:    "Check a token, and store it where only you can read it. Without a terminal, it is read from standard input.",
		Example: fmt.Sprintf("  agentbox %[1]s login\n  agentbox %[1]s login <token.txt\n  agentbox %[1]s login --status", name),
		Hidden:  !slices.Contains(providers.Clouds(), name),
		// The flags come from the provider. They are parsed in RunE, so that other commands do not have to open it.
		DisableFlagParsing: true,
	})
	status := cmd.Flags().Bool("status", false, "say where the token in use comes from, and check it")
	show := func(status app.LoginStatus) error {
		return con.printTableOrJSON(status, [][]string{{"Token", status.Source}, {"Account", status.Detail}})
	}
	return onArgs(con, cmd, func(ctx context.Context, args []string) error {
		login, err := con.app.Providers.Login(ctx, name)
		if err != nil {
			return err
		}
		values, err := parseLoginFlags(cmd, login.Fields(), args)
		switch help, _ := cmd.Flags().GetBool("help"); {
		case err != nil:
			return app.Invalidf("%w\nRun `%s --help`", err, cmd.CommandPath())
		case help:
			return cmd.Help()
		case *status:
			return login.Check(ctx, show)
		}
		if err := readLogin(ctx, con, login.Fields(), values); err != nil {
			return err
		}
		return login.Save(ctx, con, values, show)
	})
}

// parseLoginFlags gives each field that is not a secret a flag, and returns the values of those that are set.
func parseLoginFlags(cmd *cobra.Command, fields []provider.LoginField, args []string) (map[string]string, error) {
	flags := cmd.Flags()
	values := map[string]string{}
	for _, field := range fields {
		if !field.Secret {
			flags.String(field.Name, "", strings.ReplaceAll(field.Prompt, "`", ""))
		}
	}
	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	if flags.NArg() > 0 {
		return nil, errors.New("login takes no argument: a token goes on standard input, where other users cannot see it")
	}
	for _, field := range fields {
		if flags.Changed(field.Name) {
			values[field.Name] = strings.TrimSpace(flags.Lookup(field.Name).Value.String())
		}
	}
	return values, nil
}

// readLogin asks for the fields that values lacks. Without a terminal, they are the lines of standard input, in order.
func readLogin(ctx context.Context, con *console, fields []provider.LoginField, values map[string]string) (err error) {
	var lines []string
	if !isTerminal(con.in) {
		input, err := awaitInput(ctx, func() ([]byte, error) { return io.ReadAll(io.LimitReader(con.in, maxLoginValue+1)) })
		if err != nil {
			return err
		} else if len(input) > maxLoginValue {
			return app.Invalidf("standard input is over %s, which no token is", text.Bytes(maxLoginValue))
		}
		lines = nonBlankLines(input)
	}
	for _, field := range fields {
		if _, given := values[field.Name]; given {
			continue
		}
		if isTerminal(con.in) {
			if lines, err = askField(ctx, con, field); err != nil {
				return err
			}
		}
		switch {
		case len(lines) > 0 && !isPlainValue(lines[0], field.Secret):
			return app.Invalidf("the %s has invalid characters: give it alone on its line, as plain text", field.Name)
		case len(lines) > 0:
			values[field.Name] = lines[0]
			lines = lines[1:]
		case !field.Optional && field.Secret:
			return app.Invalidf("no %s was given: paste it, or give it on standard input\n%s", field.Name, field.Prompt)
		case !field.Optional:
			return app.Invalidf("no %s was given: pass --%[1]s\n%s", field.Name, field.Prompt)
		}
	}
	if len(lines) > 0 {
		return app.Invalidf("standard input has more lines than a login has values: give the %s alone", fields[0].Name)
	}
	return nil
}

// isPlainValue refuses control characters, and in a secret also spaces and all that is not ASCII.
func isPlainValue(value string, secret bool) bool {
	if secret {
		return !strings.ContainsFunc(value, func(r rune) bool { return r <= ' ' || r > '~' })
	}
	return !strings.ContainsFunc(value, func(r rune) bool { return r < ' ' })
}

// nonBlankLines returns the lines of a text that are not blank, without surrounding spaces or a byte order mark.
func nonBlankLines(input []byte) (lines []string) {
	for line := range strings.Lines(strings.TrimPrefix(string(input), "\ufeff")) {
		line = strings.TrimSpace(line)
		if line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

func askField(ctx context.Context, con *console, field provider.LoginField) ([]string, error) {
	if field.Secret {
		secret, err := askSecret(ctx, con, field.Prompt, func(fd int) ([]byte, error) { return readSecret(fd, field.Optional) })
		return nonBlankLines(secret), err
	}
	hint := ""
	if field.Optional {
		hint = " (Enter skips it)"
	}
	fmt.Fprintf(con.err, "%s%s: ", text.Block(field.Prompt), hint)
	return awaitInput(ctx, func() ([]string, error) {
		// A terminal gives one line to each read.
		line := make([]byte, maxLoginValue)
		n, err := con.in.Read(line)
		return nonBlankLines(line[:n]), err
	})
}

// readSecret skips the blank lines that a paste may begin with.
func readSecret(fd int, optional bool) ([]byte, error) {
	for {
		line, err := term.ReadPassword(fd)
		if err != nil || optional || len(nonBlankLines(line)) > 0 {
			return line, err
		}
	}
}
