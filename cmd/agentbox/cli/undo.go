package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"agentbox/internal/text"
	"agentbox/teleport/work"
)

func newUndo(con *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "undo",
		Short: "Take back the last apply, merge, download or checkout",
		Long: `Take back this project's last apply, merge, download or checkout: its files, what was staged, and the
branch. Edits that you have made since stay. If they collide, nothing is changed. Run it again to take
back the one before.`,
		Example: "  agentbox undo\n  agentbox undo --skip 1",
		Args:    cobra.NoArgs,
	}
	yes := cmd.Flags().BoolP("yes", "y", false, "do not ask")
	skip := cmd.Flags().Uint("skip", 0, "leave the last `N` changes as they are, and take back the one before")
	cmd.RunE = runE(con, func(ctx context.Context, _ []string) error {
		_, _ = con.host.LocateProject(ctx, ".") // If the project has moved, what can be undone follows it.
		var undone *work.Undoing
		confirm := func(u work.Undoing) (confirmed bool, err error) {
			confirmed, err = con.confirmUndo(ctx, u, *yes)
			if confirmed {
				undone = &u
			}
			return confirmed, err
		}
		err := con.writer().Undo(ctx, workingDir(), work.UndoOptions{Skip: *skip, Confirm: confirm, Asks: !*yes})
		if err == nil && undone != nil {
			con.print("Undid the %s of %s.", undone.Command, undone.Box)
		}
		return err
	})
	return cmd
}

func (con *console) confirmUndo(ctx context.Context, u work.Undoing, yes bool) (bool, error) {
	con.say("This takes back the %s of %s, from %s ago.", u.Command, u.Box, age(u.At))
	for _, branch := range u.Branches {
		con.say("  %s", branch)
	}
	if u.Pushed > 0 {
		con.say("  The remote keeps %s of these, which the next pull brings back. `git revert` takes a pushed commit back.", text.Count(u.Pushed, "commit"))
	}
	if len(u.Files) > 0 {
		con.say("  %s to put back: %s", text.Count(len(u.Files), "file"), text.Some(u.Files, 10))
	}
	if len(u.Staged) > 0 {
		con.say("  What you have staged of %s stays staged.", text.Some(u.Staged, 10))
	}
	if len(u.Files)+len(u.Branches) == 0 {
		con.say("  Its files are already as they were before it.")
	}
	if yes {
		return true, nil
	} else if !con.interactive() {
		return false, errors.New("there is no terminal to ask on: pass -y to undo it")
	}
	return con.confirm(ctx, "Undo it?")
}
