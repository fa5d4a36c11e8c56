package cli

import (
	"context"

	"github.com/spf13/cobra"

	"agentbox/internal/store"
)

func newCheckout(con *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "checkout [box]",
		Short: "Make a worktree of a box's branch, for review",
		Long: `Make a worktree of a box's HEAD beside the project, and print its path. While it exists, the box's
branch stays where it is; run this again to update both. "agentbox undo" reverts either step.`,
		Example: `  cd "$(agentbox checkout fix-login)"`,
	}
	path := cmd.Flags().String("path", "", "`folder` for the worktree (default <project>-<box>)")
	return onBox(con, cmd, func(ctx context.Context, b store.Box) error {
		dir, err := con.app.Work.Checkout(ctx, con, b, *path)
		if err == nil {
			con.print("%s", dir)
		}
		return err
	})
}
