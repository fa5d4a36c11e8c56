package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"agentbox/relay"
)

// newAnswer is approve or deny.
func newAnswer(con *console, verb, short, done string, yes bool) *cobra.Command {
	answer := relay.Answer{Yes: yes}
	cmd := &cobra.Command{Use: verb + " ID", Short: short, Example: "  agentbox " + verb + " 3fa9c1", Args: cobra.ExactArgs(1)}
	if !yes {
		cmd.Example += ` --reason "Open a pull request instead"`
		cmd.Flags().StringVar(&answer.Reason, "reason", "", fmt.Sprintf("tell the agent why, in a `TEXT` of up to %d characters", relay.MaxReason))
	}
	return onArgs(con, cmd, func(ctx context.Context, args []string) error {
		return con.sayDone(con.app.Approvals.Answer(ctx, args[0], answer), "%s %s.", done, args[0])
	})
}
