package cli

import (
	"context"

	"github.com/spf13/cobra"

	"agentbox/app"
	"agentbox/internal/text"
	"agentbox/teleport/work"
)

func newUndo(con *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "undo",
		Short: "Revert the last apply, merge, download or checkout",
		Long: `Revert this project's last apply, merge, download or checkout: its files, what was staged, and the
branch. Edits that you have made since are kept. If they conflict, nothing is changed. Run it again
to revert the one before.`,
		Example: "  agentbox undo\n  agentbox undo --skip 1",
		Args:    cobra.NoArgs,
	}
	options := app.UndoOptions{Show: func(u work.UndoPlan) { describeUndo(con, u) }}
	cmd.Flags().BoolVarP(&options.Yes, "yes", "y", false, "do not ask")
	cmd.Flags().UintVar(&options.Skip, "skip", 0, "leave the last `N` changes as they are, and revert the one before")
	return onArgs(con, cmd, func(ctx context.Context, _ []string) error { return con.app.Work.Undo(ctx, con, options) })
}

func describeUndo(con *console, u work.UndoPlan) {
	con.say("This reverts the %s of %s, from %s ago.", u.Command, u.Box, text.Age(u.At))
	for _, branch := range u.Branches {
		con.say("  %s", branch)
	}
	if u.Pushed > 0 {
		con.say("  The remote keeps %s of these, which the next pull brings back. Use `git revert` for a pushed commit.",
			text.Count(u.Pushed, "commit"))
	}
	if len(u.Files) > 0 {
		con.say("  %s to restore: %s", text.Count(len(u.Files), "file"), text.Some(u.Files, 10))
	}
	if len(u.Staged) > 0 {
		con.say("  What you have staged of %s stays staged.", text.Some(u.Staged, 10))
	}
	if len(u.Files) == 0 && len(u.Branches) == 0 {
		con.say("  Its files are already as they were before it.")
	}
}
