package cli

import (
	"context"

	"github.com/spf13/cobra"

	"agentbox/app"
	"agentbox/app/box"
	"agentbox/internal/text"
)

func newCheckpoint(con *console) *cobra.Command {
	remove := &cobra.Command{
		Use: "rm NAME", Short: "Remove a checkpoint", Example: "  agentbox checkpoint rm deps", Args: cobra.ExactArgs(1),
		RunE: runE(con, func(ctx context.Context, args []string) error {
			return con.sayResult(con.app.Checkpoints.Remove(ctx, args[0]))
		}),
	}
	setDefault := &cobra.Command{
		Use:     "set-default NAME",
		Short:   "Start the project's new boxes from a checkpoint, or from none",
		Example: "  agentbox checkpoint set-default deps",
		Args:    cobra.ExactArgs(1),
		RunE: runE(con, func(ctx context.Context, args []string) error {
			return con.sayResult(con.app.Checkpoints.SetDefault(ctx, args[0]))
		}),
	}
	return parent("checkpoint", "Save a box's installed state for new boxes to start from",
		"  agentbox checkpoint create --set-default\n  agentbox checkpoint ls",
		newCheckpointCreate(con), newCheckpointList(con), remove, setDefault)
}

func newCheckpointCreate(con *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "create [box]",
		Short:   "Save what a box has installed and built",
		Example: "  agentbox checkpoint create --name deps --set-default",
	}
	var options box.CheckpointOptions
	cmd.Flags().StringVarP(&options.Name, "name", "n", "", "name of the checkpoint (default <folder>-<id>)")
	cmd.Flags().BoolVar(&options.SetDefault, "set-default", false, "start the project's new boxes from it")
	cmd.Flags().BoolVar(&options.Replace, "replace", false, "replace one of the same name")
	return inBox(con, cmd, func(ctx context.Context, c *box.Connection) error { return app.Checkpoint(ctx, con, c, options) })
}

func newCheckpointList(con *console) *cobra.Command {
	cmd := withJSON(con, &cobra.Command{
		Use:     "ls",
		Aliases: []string{"list"},
		Short:   "List this project's checkpoints",
		Example: "  agentbox checkpoint ls -g",
		Args:    cobra.NoArgs,
	})
	global := cmd.Flags().BoolP("global", "g", false, "list those of every project")
	return onArgs(con, cmd, func(ctx context.Context, _ []string) error {
		checkpoints, err := con.app.Checkpoints.List(ctx, con, *global)
		if err != nil {
			return err
		}
		return checkpointsTable.print(con, checkpoints)
	})
}

var checkpointsTable = table[app.CheckpointInfo]{
	header: []string{"NAME", "PROVIDER", "AGE", "DEFAULT", "PROJECT"},
	row: func(c app.CheckpointInfo) []string {
		isDefault := "-"
		if c.Default {
			isDefault = "yes"
		}
		return []string{c.Name, c.Provider, text.Age(c.Created), isDefault, c.Project}
	},
	ifEmpty: "No checkpoints. `agentbox checkpoint create` takes one from a box.",
}
