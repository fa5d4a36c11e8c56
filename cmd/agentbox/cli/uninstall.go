package cli

import (
	"context"

	"github.com/spf13/cobra"

	"agentbox/app"
	"agentbox/app/box"
)

func newUninstall(con *console) *cobra.Command {
	var options app.UninstallOptions
	cmd := withJSON(con, &cobra.Command{
		Use:   "uninstall",
		Short: "List and remove all that agentbox has put on this machine",
		Long: `List, ask, and remove the relay, checkpoints, images, volumes, the agents' skill and MCP server, the
lines in ~/.ssh/config, and the state. It refuses while there is a box. Saved work stays unless you
pass --saved. Your branches and the program itself always stay.`,
		Example: `  agentbox uninstall --dry-run
  agentbox uninstall --saved`,
		Args: cobra.NoArgs,
	})
	cmd.Flags().BoolVar(&options.DryRun, "dry-run", false, "only list it")
	cmd.Flags().BoolVarP(&options.Yes, "yes", "y", false, "do not ask")
	cmd.Flags().BoolVar(&options.Saved, "saved", false, "also remove the saved work of destroyed boxes, and what undo needs")
	cmd.Flags().BoolVar(&options.Forget, "forget", false, "go on without an engine or a cloud that does not answer, and leave what is there")
	return onArgs(con, cmd, func(ctx context.Context, _ []string) error {
		return con.app.Installation.Uninstall(ctx, con, options, func(items []box.Installed) error { return installedTable.print(con, items) })
	})
}

var installedTable = table[box.Installed]{
	row: func(item box.Installed) []string {
		action := "remove"
		if item.Kept {
			action = "keep"
		}
		return []string{action, item.Kind, item.Name, item.Detail}
	},
}
