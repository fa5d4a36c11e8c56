package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"agentbox/internal/text"
	"agentbox/teleport/work"
)

func newUndo(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "undo",
		Short: "Take back the last apply, merge, download or checkout",
		Long: `Take back this project's last apply, merge, download or checkout: its files, what was staged, and the
branch. Edits that you have made since stay. If they collide, nothing is changed. Run it again to take
back the one before.`,
		Example: "  agentbox undo",
		Args:    cobra.NoArgs,
	}
	yes := cmd.Flags().BoolP("yes", "y", false, "do not ask")
	cmd.RunE = app.run(func(ctx context.Context, _ []string) error {
		_, _ = app.host.LocateProject(ctx, ".") // If the project has moved, what can be undone follows it.
		var undone *work.Undoing
		err := app.writer().Undo(ctx, workingDir(), !*yes, func(u work.Undoing) (confirmed bool, err error) {
			if confirmed, err = app.confirmUndo(ctx, u, *yes); confirmed {
				undone = &u
			}
			return confirmed, err
		})
		if err == nil && undone != nil {
			app.print("Undid the %s of %s.", undone.Command, undone.Box)
		}
		return err
	})
	return cmd
}

func (a *app) confirmUndo(ctx context.Context, u work.Undoing, yes bool) (bool, error) {
	a.say("The last change was the %s of %s, %s ago.", u.Command, u.Box, age(u.At))
	for _, branch := range u.Branches {
		a.say("  %s", branch)
	}
	if len(u.Files) > 0 {
		a.say("  %s to put back: %s", text.Count(len(u.Files), "file"), text.Some(u.Files, 10))
	}
	if len(u.Staged) > 0 {
		a.say("  What you have staged of %s stays staged.", text.Some(u.Staged, 10))
	}
	if len(u.Files)+len(u.Branches) == 0 {
		a.say("  Its files are already as they were before it.")
	}
	if yes {
		return true, nil
	} else if !a.interactive() {
		return false, errors.New("there is no terminal to ask on: pass -y to undo it")
	}
	return a.confirm(ctx, "Undo it?")
}
