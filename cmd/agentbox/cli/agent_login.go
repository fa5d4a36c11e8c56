package cli

import (
	"context"
	"fmt"
	"io"
	"os/exec"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"agentbox/app"
	"agentbox/internal/agent"
	"agentbox/internal/model"
)

// addLogin adds the login subcommand for an agent that has long-lived tokens.
func addLogin(parent *cobra.Command, con *console, a agent.Agent) {
	if !a.HasLogin {
		return
	}
	cmd := withJSON(con, &cobra.Command{
		Use:   "login",
		Short: "Store a long-lived token for your Claude subscription",
		Long: "Store a long-lived token for your Claude subscription. It stays on this machine, and boxes use it\n" +
			"through the gateway. Without a terminal, the token is read from standard input.",
		Example: `  agentbox claude login
  agentbox claude login <token.txt
  agentbox claude login --status`,
		Args: cobra.NoArgs,
	})
	status := cmd.Flags().Bool("status", false, "say which credential boxes would use")
	remove := cmd.Flags().Bool("remove", false, "remove the token from this machine")
	cmd.MarkFlagsMutuallyExclusive("status", "remove")
	cmd.RunE = runE(con, func(ctx context.Context, _ []string) error {
		switch {
		case *status:
			return printAccountSource(con, a)
		case con.asJSON:
			return app.Invalidf("--json goes with --status")
		case *remove:
			return con.sayResult(app.RemoveToken())
		}
		token, err := readToken(ctx, con)
		if err != nil {
			return err
		}
		return app.StoreToken(con, a, string(token))
	})
	parent.AddCommand(cmd)
}

func printAccountSource(con *console, a agent.Agent) error {
	source, err := app.AccountSource(a)
	if err != nil {
		return err
	}
	return con.printLineOrJSON(map[string]string{"source": source}, a.Title+" uses "+source+".")
}

func readToken(ctx context.Context, con *console) ([]byte, error) {
	if !isTerminal(con.in) {
		return awaitInput(ctx, func() ([]byte, error) { return io.ReadAll(io.LimitReader(con.in, model.MaxToken+1)) })
	}
	if err := offerSetupToken(ctx, con); err != nil {
		return nil, err
	}
	return askSecret(ctx, con, "Paste the token from `claude setup-token`", term.ReadPassword)
}

func offerSetupToken(ctx context.Context, con *console) error {
	if !installed("claude") {
		return nil
	}
	if yes, err := confirm(ctx, con, "Run `claude setup-token` to make a token?"); !yes {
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
