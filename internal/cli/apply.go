package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"agentbox/internal/box"
	"agentbox/internal/text"
	"agentbox/teleport"
)

func newApply(app *app) *cobra.Command {
	return app.inBox(&cobra.Command{
		Use:   "apply [box]",
		Short: "Bring a box's changes here as uncommitted edits",
		Long: `Bring all that a box has changed since the teleport here, as uncommitted edits. Files that you have
changed too are merged. If any would conflict, nothing is changed.`,
		Example: "  agentbox apply fix-login",
	}, func(ctx context.Context, c *box.Connection) error {
		changes, err := c.Changes(ctx, false)
		if err != nil {
			return err
		}
		if err := teleport.Reconcile(ctx, changes); err != nil {
			return err
		}
		var stuck []string
		for _, change := range changes {
			if change.Conflict || change.Blocked != "" {
				stuck = append(stuck, change.Path)
			}
		}
		if len(stuck) > 0 {
			return fmt.Errorf("nothing was changed, because the box's work conflicts with yours in %s\n`agentbox download %s` asks about each file", text.Some(stuck, 10), c.Box.Name)
		}
		if err := teleport.Apply(ctx, changes); err != nil {
			return err
		}
		return app.printChanges(c, changes)
	})
}

func (a *app) printChanges(c *box.Connection, changes []teleport.Change) error {
	if len(changes) == 0 {
		a.say("%s has no changes that are not here.", c.Box.Name)
	}
	var rows [][]string
	for _, change := range changes {
		name := change.Path
		if change.Blocked != "" {
			name += " (cannot be written: " + change.Blocked + ")"
		} else if change.Conflict {
			name += " (changed here too)"
		}
		rows = append(rows, []string{change.Kind, name})
	}
	return a.printTable(rows)
}
