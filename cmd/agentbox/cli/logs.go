package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"agentbox/app/box"
	"agentbox/internal/guestapi"
	"agentbox/internal/text"
)

func newLogs(con *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "logs [box] [unit]",
		Short: "Show the output of a task or service",
		Long:  "Show the output of a task or service. Left out, the unit is the exposed service, or the only one.",
		Example: `  agentbox logs -f
  agentbox logs fix-login install -n 20`,
	}
	var request guestapi.LogRequest
	cmd.Flags().IntVarP(&request.Lines, "tail", "n", 200, "how many lines; -1 for all")
	cmd.Flags().BoolVarP(&request.Follow, "follow", "f", false, "keep showing what it writes")
	return onUnit(con, cmd, func(ctx context.Context, c *box.Connection, unit string) error {
		request.Unit = unit
		out := text.NewWriter(con.out)
		return errors.Join(c.Services().Logs(ctx, request, out), out.Close())
	})
}
