package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"agentbox/internal/agent"
)

// addLogin gives Claude Code's command its login. The other agents have no long-lived tokens.
func addLogin(parent *cobra.Command, con *console, a agent.Agent) {
	if a.Name != "claude" {
		return
	}
	cmd := &cobra.Command{
		Use:   "login",
		Short: "Keep a long-lived token for your Claude subscription",
		Long: "Keep a long-lived token for your Claude subscription. It stays on this machine, and boxes use it\n" +
			"through the gateway. Without a terminal, the token is read from standard input.",
		Example: `  agentbox claude login
  agentbox claude login <token.txt
  agentbox claude login --status`,
		Args: cobra.NoArgs,
	}
	status := cmd.Flags().Bool("status", false, "say which credential boxes would use")
	remove := cmd.Flags().Bool("remove", false, "remove the token from this machine")
	asJSON := jsonFlag(cmd)
	cmd.MarkFlagsMutuallyExclusive("status", "remove")
	cmd.RunE = runE(con, func(ctx context.Context, _ []string) error {
		switch {
		case *status:
			return con.loginStatus(a, *asJSON)
		case *asJSON:
			return usagef("--json goes with --status")
		case *remove:
			return con.removeToken()
		}
		return con.login(ctx, a)
	})
	parent.AddCommand(cmd)
}

func (con *console) login(ctx context.Context, claude agent.Agent) error {
	token, err := con.readToken(ctx)
	if err != nil {
		return err
	}
	if err := agent.KeepToken(os.Getenv, string(token)); err != nil {
		return err
	}
	con.say("The token is kept in %s.", agent.TokenFile(os.Getenv))
	if accounts, err := claude.Choose(agent.Start{Getenv: os.Getenv}); err != nil || accounts[0].Source != agent.KeptTokenSource {
		con.say("A variable or a setting of Claude Code's comes before it: see `agentbox claude login --status`.")
	}
	con.say("A box that exists keeps its account until `agentbox claude start BOX`.")
	return nil
}

func (con *console) loginStatus(claude agent.Agent, asJSON bool) error {
	accounts, err := claude.Choose(agent.Start{Getenv: os.Getenv})
	if err != nil {
		return err
	}
	source := accounts[0].Source
	if asJSON {
		return con.printJSON(map[string]string{"source": source})
	}
	con.print("%s uses %s.", claude.Title, source)
	return nil
}

func (con *console) removeToken() error {
	err := os.Remove(agent.TokenFile(os.Getenv))
	if errors.Is(err, fs.ErrNotExist) {
		con.say("No token is kept.")
		return nil
	} else if err == nil {
		con.say("Removed the token. It stays valid until you revoke it in your Claude account, and boxes that use it go on until the relay stops.")
	}
	return err
}

func (con *console) readToken(ctx context.Context) ([]byte, error) {
	if !isTerminal(con.in) {
		return awaitInput(ctx, func() ([]byte, error) { return io.ReadAll(io.LimitReader(con.in, agent.MaxToken+1)) })
	}
	if err := con.offerSetupToken(ctx); err != nil {
		return nil, err
	}
	return con.askSecret(ctx, "Paste the token from `claude setup-token`", term.ReadPassword)
}

func (con *console) offerSetupToken(ctx context.Context) error {
	if !installed("claude") {
		return nil
	}
	if yes, err := con.confirm(ctx, "Run `claude setup-token` to make a token?"); !yes {
		return err
	}
	setup := exec.CommandContext(ctx, "claude", "setup-token")
	setup.Stdin = con.in
	setup.Stdout = con.err
	setup.Stderr = con.err
	if err := setup.Run(); err != nil {
		return fmt.Errorf("`claude setup-token` failed: %w", err)
	}
	return nil
}
