package cli

import (
	"context"
	"errors"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"agentbox/internal/store"
	"agentbox/teleport"
)

func newCheckout(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "checkout [box]",
		Short: "Make a worktree of a box's branch, for review",
		Long: `Make a worktree of a box's branch beside the project, and print its path. While it exists the branch
stays where it is; run this again to bring it up to date.`,
		Example: `  cd "$(agentbox checkout fix-login)"`,
	}
	path := cmd.Flags().String("path", "", "`folder` for the worktree (default <project>-<box>)")
	return app.onBox(cmd, func(ctx context.Context, b store.Box) error {
		if _, err := app.host.Status(ctx, b); err != nil {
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
		repos := slices.DeleteFunc(b.Repos, func(repo store.Repo) bool { return repo.Plain })
		if len(repos) == 0 {
			return errors.New("this project has no git, so there is no branch to check out\nUse `agentbox cp` or `agentbox diff`")
		}
		for _, repo := range repos {
			if err := teleport.Checkout(ctx, repo, filepath.Join(top, repo.Path)); err != nil {
				return err
			}
		}
		app.print("%s", top)
		return nil
	})
}
