package cli

import (
	"context"

	"github.com/spf13/cobra"

	"agentbox/internal/store"
)

func newPause(con *console) *cobra.Command {
	cmd := &cobra.Command{Use: "pause [box]", Short: "Freeze a box, with its processes in memory", Example: "  agentbox pause fix-login"}
	return onBox(con, cmd, func(ctx context.Context, b store.Box) error {
		return con.sayDone(con.app.Lifecycle.Pause(ctx, b), "Paused %s.", b.Name)
	})
}

func newStop(con *console) *cobra.Command {
	cmd := &cobra.Command{Use: "stop [box]", Short: "End a box's processes, and keep its files", Example: "  agentbox stop fix-login"}
	return onBox(con, cmd, func(ctx context.Context, b store.Box) error {
		return con.sayDone(con.app.Lifecycle.Stop(ctx, b), "Stopped %s.", b.Name)
	})
}
