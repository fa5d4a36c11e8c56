package cli

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"agentbox/app/box"
	"agentbox/internal/guestapi"
)

func newServices(con *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "services [box]",
		Short: "List a box's tasks and services, or restart them",
		Example: `  agentbox services
  agentbox services restart web`,
	}
	asJSON := jsonFlag(cmd)
	cmd.AddCommand(newServicesRestart(con))
	return inBox(con, cmd, func(ctx context.Context, c *box.Connection) error { return con.showUnits(ctx, c, *asJSON) })
}

func newServicesRestart(con *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restart [box] [service]",
		Short: "Restart a service, or all that are meant to run",
		Example: `  agentbox services restart web
  agentbox services restart fix-login web && agentbox wait fix-login`,
	}
	return con.onUnit(cmd, func(ctx context.Context, c *box.Connection, service string) error {
		if err := c.Restart(ctx, service); err != nil {
			return err
		}
		con.say("Restarting %s. `agentbox wait %s` returns when all is ready.", cmp.Or(service, "the services"), c.Box.Name)
		return nil
	})
}

func (con *console) showUnits(ctx context.Context, c *box.Connection, asJSON bool) error {
	report, err := c.Supervision(ctx)
	if err != nil {
		return err
	}
	if report.Problem != "" {
		con.say("%s", report.Problem)
	}
	switch {
	case asJSON:
		return con.printJSON(append([]guestapi.Unit{}, report.Units...))
	case len(report.Units) > 0:
		return con.printTable(guestapi.Table(report.Units))
	case report.Problem == "":
		con.say("Box %s has no tasks or services. `agentbox init` drafts an agentbox.yaml with some.", c.Box.Name)
	}
	return nil
}

// onUnit completes a command whose arguments are [box] [unit]. A lone one is a box if it is
// a box's name or index. The start of an id does not count: "db1" may well be a service.
func (con *console) onUnit(cmd *cobra.Command, body func(ctx context.Context, c *box.Connection, unit string) error) *cobra.Command {
	cmd.Args = cobra.MaximumNArgs(2)
	cmd.ValidArgsFunction = completeBoxes
	cmd.RunE = runE(con, func(ctx context.Context, args []string) error {
		if len(args) == 1 && !con.namesBox(args[0]) {
			args = []string{"", args[0]}
		}
		args = append(args, "", "")
		return inNamedBox(ctx, con, args[0], func(ctx context.Context, c *box.Connection) error { return body(ctx, c, args[1]) })
	})
	return cmd
}

func (con *console) namesBox(word string) bool {
	b, err := con.app.Find(word)
	_, notANumber := strconv.Atoi(word)
	return err == nil && (notANumber == nil || strings.EqualFold(b.Name, word) || b.ID == word)
}
