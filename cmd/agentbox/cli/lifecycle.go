package cli

import (
	"context"

	"github.com/spf13/cobra"

	"agentbox/app/box"
	"agentbox/internal/store"
)

func newPause(con *console) *cobra.Command {
	return restCommand(con, "pause", "Freeze a box, with its processes in memory", "Paused", (*box.Host).Pause)
}

func newStop(con *console) *cobra.Command {
	return restCommand(con, "stop", "End a box's processes, and keep its files", "Stopped", (*box.Host).Stop)
}

func newUnpause(con *console) *cobra.Command {
	return wakeCommand(con, "unpause", "Let a paused box go on")
}
func newStart(con *console) *cobra.Command { return wakeCommand(con, "start", "Start a stopped box") }

func lifecycleCommand(verb, short string) *cobra.Command {
	return &cobra.Command{Use: verb + " [box]", Short: short, Example: "  agentbox " + verb + " fix-login"}
}

func restCommand(con *console, verb, short, done string, rest func(*box.Host, context.Context, store.Box) error) *cobra.Command {
	return onBox(con, lifecycleCommand(verb, short), func(ctx context.Context, b store.Box) error {
		if err := rest(con.host, ctx, b); err != nil {
			return err
		}
		con.say("%s %s.", done, b.Name)
		return nil
	})
}

func wakeCommand(con *console, verb, short string) *cobra.Command {
	return inBox(con, lifecycleCommand(verb, short), func(ctx context.Context, c *box.Connection) error {
		if c.Box.Agent == nil || !c.Box.Agent.Interactive {
			con.say("%s is running.", c.Box.Name)
			return nil
		}
		session, err := c.Session(ctx)
		if err == nil {
			con.say("%s is running, and so is %s. `agentbox attach %[1]s` joins it.", c.Box.Name, session)
		}
		return err
	})
}
