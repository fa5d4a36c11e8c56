package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"agentbox/app/box"
	"agentbox/internal/guestapi"
)

func newWait(con *console) *cobra.Command {
	cmd := withJSON(con, &cobra.Command{
		Use:   "wait [box] [unit]",
		Short: "Wait until a box's tasks are done and its services ready",
		Example: `  agentbox wait && agentbox url
  agentbox wait fix-login --units db,migrate --timeout 90s`,
	})
	request := guestapi.WaitRequest{Timeout: guestapi.Timeout(10 * time.Minute)}
	cmd.Flags().Var(&request.Timeout, "timeout", "how long to wait; 0 for no limit")
	cmd.Flags().StringSliceVar(&request.Units, "units", nil, "wait only for these tasks and services")
	return onUnit(con, cmd, func(ctx context.Context, c *box.Connection, unit string) error {
		if unit != "" {
			request.Units = append(request.Units, unit)
		}
		if err := c.Services().WaitAtMost(ctx, request); err != nil {
			return err
		}
		return printUnits(ctx, con, c)
	})
}
