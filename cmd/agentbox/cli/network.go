package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"agentbox/internal/store"
)

func newNetwork(con *console) *cobra.Command {
	return parent("network", "Let a box reach more, or see what it has tried to reach",
		"  agentbox network log\n  agentbox network allow api.example.com",
		newNetworkAllow(con), newNetworkLog(con))
}

func newNetworkAllow(con *console) *cobra.Command {
	return &cobra.Command{
		Use:   "allow [box] ENDPOINT...",
		Short: "Let a box reach these endpoints, at once",
		Long:  "Let a box reach these endpoints, at once. Each is HOST[:PORT]; without a port it stands for 80 and 443.",
		Example: `  agentbox network allow api.example.com
  agentbox network allow fix-login '*.example.com' 10.0.0.5:5432`,
		Args: cobra.MinimumNArgs(1),
		RunE: runE(con, func(ctx context.Context, args []string) error {
			b, args, err := splitBoxAndEndpoints(con, args)
			if err != nil {
				return err
			}
			return con.sayResult(con.app.AllowEndpoints(ctx, b, args))
		}),
	}
}

// splitBoxAndEndpoints reads a first argument without dots or colons as a box even if there is no such box.
// Otherwise a mistyped name would open the endpoints for the project's only box.
func splitBoxAndEndpoints(con *console, args []string) (store.Box, []string, error) {
	b, err := con.app.Find(args[0])
	mayBeEndpoint := strings.ContainsAny(args[0], ".:*") || args[0] == "localhost"
	if err == nil || !mayBeEndpoint {
		return b, args[1:], err
	}
	b, err = con.app.Find("")
	return b, args, err
}

func newNetworkLog(con *console) *cobra.Command {
	cmd := withJSON(con, &cobra.Command{
		Use:     "log [box]",
		Short:   "Show the connections that a box was allowed and refused",
		Example: "  agentbox network log fix-login --json",
	})
	return onReference(con, cmd, func(_ context.Context, reference string) error {
		events, err := con.app.Records.Connections(con, reference)
		if err != nil {
			return err
		}
		return eventsTable.print(con, events)
	})
}
