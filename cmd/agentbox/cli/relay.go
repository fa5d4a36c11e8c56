package cli

import (
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"agentbox/app/daemon"
	"agentbox/internal/text"
)

func newRelay(con *console) *cobra.Command {
	status := withJSON(con, &cobra.Command{
		Use:     "status",
		Short:   "Show the relay",
		Example: "  agentbox relay status --json",
		Args:    cobra.NoArgs,
		RunE:    runE(con, func(ctx context.Context, _ []string) error { return printRelayStatus(ctx, con) }),
	})

	stop := &cobra.Command{
		Use:     "stop",
		Short:   "Stop the relay; boxes run on, without git remotes or a model until your next command",
		Example: "  agentbox relay stop",
		Args:    cobra.NoArgs,
		RunE: runE(con, func(ctx context.Context, _ []string) error {
			return con.sayResult(con.app.Relay.Stop(ctx))
		}),
	}
	keep := &cobra.Command{Use: "keep", Hidden: true, RunE: runE(con, func(ctx context.Context, _ []string) error {
		return daemon.RunParent(ctx)
	})}
	serve := &cobra.Command{Use: "serve", Hidden: true, RunE: runE(con, func(ctx context.Context, _ []string) error {
		return daemon.Serve(ctx, con.err)
	})}
	return parent("relay", "Show or stop the background process that holds your keys", "  agentbox relay status", status, stop, keep, serve)
}

func printRelayStatus(ctx context.Context, con *console) error {
	status, err := con.app.Relay.Status(ctx)
	switch {
	case err != nil:
		return err
	case status.State == "stopped":
		return con.printTableOrJSON(status, [][]string{{"Relay", "not running; it starts when a box needs it"}, {"Log", status.Log}})
	}
	return con.printTableOrJSON(status, [][]string{
		{"Relay", "running for " + text.Age(status.Started) + ", as process " + strconv.Itoa(status.PID)},
		{"Linked boxes", strconv.Itoa(len(status.Linked))},
		{"Log", status.Log},
	})
}
