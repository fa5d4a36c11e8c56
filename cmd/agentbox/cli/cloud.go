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

	"agentbox/app/box"
	"agentbox/internal/text"
	"agentbox/provider"
)

// maxLoginValue bounds a token, or any other value of a login.
const maxLoginValue = 16 << 10

// newProvider is what `agentbox PROVIDER` reaches when no command that takes --provider follows.
func newProvider(con *console, name string) *cobra.Command {
	cmd := parent(name, "Run boxes on "+name, newProviderLogin(con, name))
	cmd.Long = fmt.Sprintf("Run boxes on %[1]s. `agentbox %[1]s COMMAND` is `agentbox COMMAND --provider %[1]s`.", name)
	cmd.Example = fmt.Sprintf("  agentbox %[1]s doctor\n  agentbox %[1]s claude\n  agentbox fork %[1]s", name)
	if name == "docker" {
		cmd.Short = "Run boxes on Docker, or as docker:HOST on a server over SSH"
	}
	cmd.Hidden = name == "local"
	if slices.Contains(box.Clouds(), name) {
		cmd.Long += "\nIts machines are rented: they bill until `agentbox destroy` removes them."
		cmd.Example = fmt.Sprintf("  agentbox %[1]s login\n%[2]s\n  agentbox %[1]s create --size SIZE --location LOCATION", name, cmd.Example)
	}
	return cmd
}

func newProviderLogin(con *console, name string) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "login",
		Short:   "Check a token, and keep it on this machine",
		Long:    "Check a token, and keep it where only you can read it. Without a terminal, it is read from standard input.",
		Example: fmt.Sprintf("  agentbox %[1]s login\n  agentbox %[1]s login <token.txt\n  agentbox %[1]s login --status", name),
		Hidden:  !slices.Contains(box.Clouds(), name),
		// Only the provider knows all the flags, and no other command should pay for opening it.
		DisableFlagParsing: true,
	}
	status := cmd.Flags().Bool("status", false, "say where the token in use comes from, and check it")
	asJSON := jsonFlag(cmd)
	cmd.RunE = runE(con, func(ctx context.Context, args []string) error {
		p, err := con.host.OpenProvider(ctx, name, "")
		account, ok := p.(provider.Account)
		if err != nil {
			return err
		} else if !ok {
			return usagef("the %s provider needs no login", name)
		}
		values, err := parseLoginFlags(cmd, account.LoginFields(), args)
		switch help, _ := cmd.Flags().GetBool("help"); {
		case err != nil:
			return usagef("%w\nRun `%s --help`", err, cmd.CommandPath())
		case help:
			return cmd.Help()
		case *status:
			return con.accountStatus(ctx, name, p, account, *asJSON)
		}
		if err := con.readLogin(ctx, account.LoginFields(), values); err != nil {
			return err
		}
		if err := account.Login(ctx, values); err != nil {
			return err
		}
		con.say("The login works, and is kept.")
		return errors.Join(con.accountStatus(ctx, name, p, account, *asJSON), con.host.AdoptLogin(ctx, name))
	})
	return cmd
}

// parseLoginFlags gives each field that is no secret a flag, and returns the values of those that are set.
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
	} else if flags.NArg() > 0 {
		return nil, errors.New("login takes no argument: a token goes on standard input, where other users cannot see it")
	}
	for _, field := range fields {
		if flags.Changed(field.Name) {
			values[field.Name] = strings.TrimSpace(flags.Lookup(field.Name).Value.String())
		}
	}
	return values, nil
}

// readLogin asks for the fields that values lacks. Off a terminal they are the lines of standard input, in order.
func (con *console) readLogin(ctx context.Context, fields []provider.LoginField, values map[string]string) (err error) {
	var lines []string
	if !isTerminal(con.in) {
		input, err := awaitInput(ctx, func() ([]byte, error) { return io.ReadAll(io.LimitReader(con.in, maxLoginValue+1)) })
		if err != nil {
			return err
		} else if len(input) > maxLoginValue {
			return usagef("standard input is over %s, which no token is", text.Bytes(maxLoginValue))
		}
		lines = pasted(input)
	}
	for _, field := range fields {
		if _, given := values[field.Name]; given {
			continue
		}
		if isTerminal(con.in) {
			if lines, err = con.askField(ctx, field); err != nil {
				return err
			}
		}
		switch {
		case len(lines) > 0 && strings.ContainsFunc(lines[0], func(r rune) bool { return r < ' ' || field.Secret && (r == ' ' || r > '~') }):
			return usagef("the %s has characters that none has: give it alone on its line, as plain text", field.Name)
		case len(lines) > 0:
			values[field.Name] = lines[0]
			lines = lines[1:]
		case !field.Optional && field.Secret:
			return usagef("no %s was given: paste it, or give it on standard input\n%s", field.Name, field.Prompt)
		case !field.Optional:
			return usagef("no %s was given: pass --%[1]s\n%s", field.Name, field.Prompt)
		}
	}
	if len(lines) > 0 {
		return usagef("standard input has more lines than a login has values: give the %s alone", fields[0].Name)
	}
	return nil
}

// pasted returns the lines of a text that are not blank, without what editors put around them.
func pasted(input []byte) (lines []string) {
	for line := range strings.Lines(strings.TrimPrefix(string(input), "\ufeff")) {
		line = strings.TrimSpace(line)
		if line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

func (con *console) askField(ctx context.Context, field provider.LoginField) ([]string, error) {
	if field.Secret {
		secret, err := con.askSecret(ctx, field.Prompt, func(fd int) ([]byte, error) { return readSecret(fd, field.Optional) })
		return pasted(secret), err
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
		return pasted(line[:n]), err
	})
}

// readSecret passes over the blank lines that a paste may begin with.
func readSecret(fd int, optional bool) ([]byte, error) {
	for {
		if line, err := term.ReadPassword(fd); err != nil || optional || len(pasted(line)) > 0 {
			return line, err
		}
	}
}

func (con *console) accountStatus(ctx context.Context, name string, p provider.Provider, account provider.Account, asJSON bool) error {
	source, err := account.LoginSource()
	if err != nil {
		return err
	}
	detail, err := p.Check(ctx)
	if err != nil {
		return fmt.Errorf("the token in use, from %s, does not work: %w", source, err)
	}
	if asJSON {
		return con.printJSON(map[string]string{"provider": name, "source": source, "detail": detail})
	}
	return con.printTable([][]string{{"Token", source}, {"Account", detail}})
}
