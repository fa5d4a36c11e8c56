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
		return changesTable(name).print(con, changes)
	})
}

func changesTable(boxName string) table[work.Change] {
	return table[work.Change]{
		row:     func(change work.Change) []string { return []string{change.Kind, app.DescribeChange(change)} },
		ifEmpty: boxName + " has no new changes to bring here.",
	}
}
