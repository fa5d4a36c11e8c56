package cli

import (
	"context"

	"github.com/spf13/cobra"

	"agentbox/app"
	"agentbox/app/box"
)

func newPrune(con *console) *cobra.Command {
	var options app.PruneOptions
	cmd := withJSON(con, &cobra.Command{
		Use:   "prune",
		Short: "List and remove what no box needs any more",
		Long: `List and remove unfinished boxes, machines that have no record, unused caches, and this project's
refs of boxes that are gone. Saved boxes, and what undo needs, stay unless you pass --saved.`,
		Example: `  agentbox prune --dry-run
  agentbox prune --saved --older-than 7`,
		Args: cobra.NoArgs,
	})
	cmd.Flags().BoolVar(&options.DryRun, "dry-run", false, "only list it")
	cmd.Flags().BoolVarP(&options.Yes, "yes", "y", false, "do not ask")
	cmd.Flags().BoolVar(&options.Saved, "saved", false, "also remove this project's old saved boxes and undo data")
	cmd.Flags().Uint16Var(&options.Days, "older-than", 30, "how many `days` make saved work old")
	return onArgs(con, cmd, func(ctx context.Context, _ []string) error {
		return con.app.Installation.Prune(ctx, con, options, func(orphans []box.Orphan) error {
			return orphansTable.print(con, orphans)
		})
	})
}

var orphansTable = table[box.Orphan]{
	row: func(o box.Orphan) []string { return []string{o.Kind, o.Name, o.Detail} },
}
