package cli

import (
	"context"
	"path/filepath"

	"github.com/spf13/cobra"

	"agentbox/internal/store"
)

func newCheckout(con *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "checkout [box]",
		Short: "Make a worktree of a box's branch, for review",
		Long: `Make a worktree of a box's HEAD beside the project, and print its path. While it exists the box's
branch stays where it is; run this again to bring it up to date. "agentbox undo" takes either back.`,
		Example: `  cd "$(agentbox checkout fix-login)"`,
	}
	path := cmd.Flags().String("path", "", "`folder` for the worktree (default <project>-<box>)")
	return onBox(con, cmd, func(ctx context.Context, b store.Box) error {
		if _, err := con.host.Status(ctx, b); err != nil {
			return err
		}
		top := b.Project + "-" + b.Name
		if *path != "" {
			top = *path
		}
		top, err := filepath.Abs(top)
		if err != nil {
			return err
		}
		if err := con.writer().Checkout(ctx, b, top); err != nil {
			return err
		}
		con.print("%s", top)
		return nil
	})
}
