package cli

import (
	"context"

	"github.com/spf13/cobra"

	"agentbox/app"
	"agentbox/teleport/work"
)

func newApply(con *console) *cobra.Command {
	return onReference(con, &cobra.Command{
		Use:   "apply [box]",
		Short: "Copy a box's changes here as uncommitted edits",
		Long: `Copy a box's changes here, committed or not, as uncommitted edits. Files that you have changed too
are merged. If any would conflict, nothing is changed. "agentbox undo" reverts it.`,
		Example: "  agentbox apply fix-login",
	}, func(ctx context.Context, reference string) error {
		name, changes, err := con.app.Work.Apply(ctx, con, reference)
		if err != nil {
			return err
		}
		return printChanges(con, name, changes)
	})
}

func printChanges(con *console, boxName string, changes []work.Change) error {
	if len(changes) == 0 {
		con.say("%s has no new changes to bring here.", boxName)
	}
	var rows [][]string
	for _, change := range changes {
		rows = append(rows, []string{change.Kind, app.DescribeChange(change)})
	}
	return con.printTable(rows)
}
