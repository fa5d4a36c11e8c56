package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"agentbox/app/box"
	"agentbox/internal/guestapi"
)

func newServices(con *console) *cobra.Command {
	cmd := withJSON(con, &cobra.Command{
		Use:   "services [box]",
		Short: "List a box's tasks and services, or restart them",
		Example: `  agentbox services
  agentbox services restart web`,
	})
	cmd.AddCommand(newServicesRestart(con))
	return inBox(con, cmd, func(ctx context.Context, c *box.Connection) error { return printUnits(ctx, con, c) })
}

func newServicesRestart(con *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restart [box] [service]",
		Short: "Restart a service, or all that are meant to run",
		Example: `  agentbox services restart web
  agentbox services restart fix-login web && agentbox wait fix-login`,
	}
	return onUnit(con, cmd, func(ctx context.Context, c *box.Connection, service string) error {
		err := c.Services().Restart(ctx, service)
		return con.sayDone(err, "Restarting %s. `agentbox wait %s` returns when all is ready.", cmp.Or(service, "the services"), c.Box.Name)
	})
}

func printUnits(ctx context.Context, con *console, c *box.Connection) error {
	report, err := c.Services().Status(ctx)
	if err != nil {
		return err
	}
	if report.Problem != "" {
		con.say("%s", report.Problem)
	}
	switch {
	case con.asJSON:
		return con.printJSON(orEmpty(report.Units))
	case len(report.Units) > 0:
		return con.printTable(guestapi.Table(report.Units))
	case report.Problem == "":
		con.say("Box %s has no tasks or services. `agentbox init` drafts an agentbox.yaml with some.", c.Box.Name)
	}
	return nil
}
