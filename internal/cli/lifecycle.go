package cli

import (
	"context"

	"github.com/spf13/cobra"

	"agentbox/internal/box"
	"agentbox/internal/store"
)

func newPause(app *app) *cobra.Command {
	return restCommand(app, "pause", "Freeze a box, with its processes in memory", "Paused", (*box.Host).Pause)
}

func newStop(app *app) *cobra.Command {
	return restCommand(app, "stop", "End a box's processes, and keep its files", "Stopped", (*box.Host).Stop)
}

func newUnpause(app *app) *cobra.Command {
	return wakeCommand(app, "unpause", "Let a paused box go on")
}
func newStart(app *app) *cobra.Command { return wakeCommand(app, "start", "Start a stopped box") }

func lifecycleCommand(verb, short string) *cobra.Command {
	return &cobra.Command{Use: verb + " [box]", Short: short, Example: "  agentbox " + verb + " fix-login"}
}

func restCommand(app *app, verb, short, done string, rest func(*box.Host, context.Context, store.Box) error) *cobra.Command {
	return app.onBox(lifecycleCommand(verb, short), func(ctx context.Context, b store.Box) error {
		if err := rest(app.host, ctx, b); err != nil {
			return err
		}
		app.say("%s %s.", done, b.Name)
		return nil
	})
}

func wakeCommand(app *app, verb, short string) *cobra.Command {
	return app.inBox(lifecycleCommand(verb, short), func(ctx context.Context, c *box.Connection) error {
		if c.Box.Agent == nil || !c.Box.Agent.Interactive {
			app.say("%s is running.", c.Box.Name)
			return nil
		}
		session, err := c.Session(ctx)
		if err == nil {
			app.say("%s is running, and so is %s. `agentbox attach %[1]s` joins it.", c.Box.Name, session)
		}
		return err
	})
}
