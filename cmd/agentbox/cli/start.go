package cli

import (
	"context"

	"github.com/spf13/cobra"

	"agentbox/app/box"
)

func newStart(con *console) *cobra.Command { return startCommand(con, "start", "Start a stopped box") }

func newUnpause(con *console) *cobra.Command {
	return startCommand(con, "unpause", "Resume a paused box")
}

// startCommand only has to connect, since that starts a box that is paused or stopped.
func startCommand(con *console, verb, short string) *cobra.Command {
	cmd := &cobra.Command{Use: verb + " [box]", Short: short, Example: "  agentbox " + verb + " fix-login"}
	return inBox(con, cmd, func(ctx context.Context, c *box.Connection) error {
		if c.Box.Agent == nil || !c.Box.Agent.Interactive {
			con.say("%s is running.", c.Box.Name)
			return nil
		}
		session, err := c.Agent().Session(ctx)
		return con.sayDone(err, "%s is running, and so is %s. `agentbox attach %[1]s` joins it.", c.Box.Name, session)
	})
}
