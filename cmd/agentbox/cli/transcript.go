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
	cmd := &cobra.Command{Use: "transcript [box]", Short: "Print the latest conversation of a box's agent", Example: "  agentbox transcript fix-login --json"}
	asJSON := jsonFlag(cmd)
	return inBox(con, cmd, func(ctx context.Context, c *box.Connection) error {
		if !*asJSON {
			return c.Transcript(ctx, func(entry agent.Entry) {
				con.print("%s: %s", strings.TrimSpace(entry.Role+" "+entry.Tool), strings.ReplaceAll(strings.TrimSpace(entry.Text), "\n", "\n  "))
			})
		}
		// A conversation may be too large to hold, so the array is written as it comes.
		before := "["
		var unwritten error
		err := c.Transcript(ctx, func(entry agent.Entry) {
			line, _ := json.Marshal(entry) // It is only strings.
			unwritten = cmp.Or(unwritten, con.writeJSON(append([]byte(before), line...)))
			before = ","
		})
		if err := cmp.Or(err, unwritten); err != nil {
			return err
		}
		return con.writeJSON([]byte(strings.TrimSuffix(before, ",") + "]"))
	})
}
