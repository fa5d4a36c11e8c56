package cli

import (
	"context"

	"github.com/spf13/cobra"

	"agentbox/internal/box"
	"agentbox/internal/store"
	"agentbox/internal/text"
	"agentbox/teleport"
)

func newMerge(app *app) *cobra.Command {
	return app.inBox(&cobra.Command{
		Use:   "merge [box]",
		Short: "Merge a box's branch into the current one",
		Long: `Merge a box's branch into the current one. Uncommitted files that went to the box, and that it has
committed, give way to its commits if you have not touched them since. A merge that would conflict
changes nothing.`,
		Example: "  agentbox merge fix-login",
	}, func(ctx context.Context, c *box.Connection) error {
		merges := 0
		err := c.Merge(ctx, func(repo store.Repo, merged teleport.Merged) {
			merges++
			app.print("Merged %s from %s in %s.", text.Count(merged.Commits, "commit"), repo.Branch, repo.WorkTree)
			if len(merged.Superseded) > 0 {
				app.print("They include your uncommitted work on %s.", text.Some(merged.Superseded, 5))
			}
		})
		if err == nil && merges == 0 {
			app.say("Nothing to merge. `agentbox apply %s` brings uncommitted work too.", c.Box.Name)
		}
		return err
	})
}
