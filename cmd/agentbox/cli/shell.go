package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"agentbox/app/box"
	"agentbox/cmd/agentbox/terminal"
	"agentbox/internal/link"
)

func newShell(con *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "shell [box] [-- command]",
		Short: "Open a shell in a box, or run one command",
		Example: `  agentbox shell
  agentbox shell fix-login -- npm test`,
		Args: beforeDash(1),
	}
	return inBox(con, cmd, func(ctx context.Context, c *box.Connection) error {
		_, args := splitAtDash(cmd, cmd.Flags().Args())
		command := link.Command{Args: args, Dir: c.Box.Dir()}
		// A terminal merges standard output and standard error, so the command gets one only if neither is redirected.
		if con.interactive() && isTerminal(con.err) {
			result, err := terminal.Run(ctx, c.Client, terminal.Options{In: con.in, Out: con.out, Command: command})
			return shellExit(ctx, c, result.ExitCode, err)
		}
		code, err := c.Client.Run(ctx, command, con.in, con.out, con.err)
		return shellExit(ctx, c, code, err)
	})
}

// shellExit ends the command as its program in the box has ended, unless a stop or a destroy has cut that short.
func shellExit(ctx context.Context, c *box.Connection, code int, err error) error {
	switch {
	case errors.Is(err, link.ErrLost):
		return c.ExplainLoss()
	case err == nil && code != 0:
		err = c.ExplainExit(ctx)
	}
	if err != nil {
		return err
	}
	return exitCode(code)
}
