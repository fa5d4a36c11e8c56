package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"agentbox/internal/box"
	"agentbox/internal/link"
	"agentbox/internal/terminal"
)

func newShell(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "shell [box] [-- command]",
		Short: "Open a shell in a box, or run one command",
		Example: `  agentbox shell
  agentbox shell fix-login -- npm test`,
		Args: beforeDash(1),
	}
	return app.inBox(cmd, func(ctx context.Context, c *box.Connection) error {
		_, args := splitAtDash(cmd, cmd.Flags().Args())
		command := link.Command{Args: args, Dir: c.Box.Dir()}
		// On a terminal both outputs are one, so a command gets one only if neither is redirected.
		if app.interactive() && isTerminal(app.err) {
			result, err := terminal.Run(ctx, c.Client, terminal.Options{In: app.in, Out: app.out, Command: command})
			if errors.Is(err, link.ErrLost) {
				return c.ExplainLoss()
			} else if err != nil {
				return err
			}
			return exitCode(result.ExitCode)
		}
		code, err := c.Client.Run(ctx, command, app.in, app.out, app.err)
		if err != nil {
			return err
		}
		return exitCode(code)
	})
}
