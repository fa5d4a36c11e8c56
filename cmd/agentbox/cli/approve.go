package cli

import (
	"context"

	"github.com/spf13/cobra"
)

// newAnswer is approve or deny.
func newAnswer(con *console, verb, short, done string, yes bool) *cobra.Command {
	return &cobra.Command{
		Use: verb + " ID", Short: short, Example: "  agentbox " + verb + " 3fa9c1", Args: cobra.ExactArgs(1),
		RunE: runE(con, func(ctx context.Context, args []string) error {
			return con.sayDone(con.app.Approvals.Answer(ctx, args[0], yes), "%s %s.", done, args[0])
		}),
	}
}
