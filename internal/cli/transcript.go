package cli

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/spf13/cobra"

	"agentbox/internal/agent"
	"agentbox/internal/box"
)

func newTranscript(app *app) *cobra.Command {
	cmd := &cobra.Command{Use: "transcript [box]", Short: "Print the latest conversation of a box's agent", Example: "  agentbox transcript fix-login --json"}
	asJSON := jsonFlag(cmd)
	return app.inBox(cmd, func(ctx context.Context, c *box.Connection) error {
		if !*asJSON {
			return c.Transcript(ctx, func(entry agent.Entry) {
				app.print("%s: %s", strings.TrimSpace(entry.Role+" "+entry.Tool), strings.ReplaceAll(strings.TrimSpace(entry.Text), "\n", "\n  "))
			})
		}
		// A conversation may be too large to hold, so the array is written as it comes.
		before := "["
		err := c.Transcript(ctx, func(entry agent.Entry) {
			line, _ := json.Marshal(entry) // It is only strings.
			_, _ = app.out.WriteString(before + string(line) + "\n")
			before = ","
		})
		if err == nil {
			_, err = app.out.WriteString(strings.TrimSuffix(before, ",") + "]\n")
		}
		return err
	})
}
