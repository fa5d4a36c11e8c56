package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"github.com/spf13/cobra"

	"agentbox/app/box"
	"agentbox/internal/agent"
)

func newTranscript(con *console) *cobra.Command {
	cmd := withJSON(con, &cobra.Command{
		Use:     "transcript [box]",
		Short:   "Print the latest conversation of a box's agent",
		Example: "  agentbox transcript fix-login --json",
	})
	return inBox(con, cmd, func(ctx context.Context, c *box.Connection) error {
		if !con.asJSON {
			return c.Conversations().Transcript(ctx, func(entry agent.Entry) {
				speaker := strings.TrimSpace(entry.Role + " " + entry.Tool)
				con.print("%s: %s", speaker, strings.ReplaceAll(strings.TrimSpace(entry.Text), "\n", "\n  "))
			})
		}
		// A conversation may be too large to hold, so the array is written as it comes.
		separator := "["
		var writeErr error
		err := c.Conversations().Transcript(ctx, func(entry agent.Entry) {
			line, _ := json.Marshal(entry) // An Entry has only strings, so this cannot fail.
			writeErr = cmp.Or(writeErr, con.writeJSON(append([]byte(separator), line...)))
			separator = ","
		})
		if err := cmp.Or(err, writeErr); err != nil {
			return err
		}
		return con.writeJSON([]byte(strings.TrimSuffix(separator, ",") + "]"))
	})
}
