package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"agentbox/app/box"
	"agentbox/schema"
	"agentbox/teleport"
)

func newCheckpoint(con *console) *cobra.Command {
	var options box.CheckpointOptions
	create := inBox(con, &cobra.Command{
		Use:     "create [box]",
		Short:   "Keep what a box has installed and built",
		Example: "  agentbox checkpoint create --name deps --set-default",
	}, func(ctx context.Context, c *box.Connection) error { return takeCheckpoint(ctx, con, c, options) })
	create.Flags().StringVarP(&options.Name, "name", "n", "", "name of the checkpoint (default <folder>-<id>)")
	create.Flags().BoolVar(&options.SetDefault, "set-default", false, "start the project's new boxes from it")
	create.Flags().BoolVar(&options.Replace, "replace", false, "replace one of the same name")

	list := &cobra.Command{Use: "ls", Aliases: []string{"list"}, Short: "List this project's checkpoints", Example: "  agentbox checkpoint ls -g", Args: cobra.NoArgs}
	global := list.Flags().BoolP("global", "g", false, "list those of every project")
	asJSON := jsonFlag(list)
	list.RunE = runE(con, func(ctx context.Context, _ []string) error { return con.listCheckpoints(ctx, *global, *asJSON) })

	byName := func(verb, short, done string, do func(ctx context.Context, project, name string) error) *cobra.Command {
		return &cobra.Command{
			Use: verb + " NAME", Short: short, Example: "  agentbox checkpoint " + verb + " deps", Args: cobra.ExactArgs(1),
			RunE: runE(con, func(ctx context.Context, args []string) error {
				project, err := con.host.LocateProject(ctx, ".")
				if err == nil {
					err = do(ctx, project.Root, args[0])
				}
				if err == nil {
					con.say(done, args[0])
				}
				return err
			}),
		}
	}
	remove := byName("rm", "Remove a checkpoint", "Removed checkpoint %s.", func(ctx context.Context, project, name string) error {
		return con.host.RemoveCheckpoint(ctx, project, name)
	})
	setDefault := byName("set-default", "Start the project's new boxes from a checkpoint, or from none", "The default checkpoint is now %s.",
		func(_ context.Context, project, name string) error {
			return con.host.SetDefaultCheckpoint(project, name)
		})
	return parent("checkpoint", "Keep a box's installed state for new boxes to start from", create, list, remove, setDefault)
}

func takeCheckpoint(ctx context.Context, con *console, c *box.Connection, options box.CheckpointOptions) error {
	con.say("Taking a checkpoint of %s.", c.Box.Name)
	checkpoint, err := c.Checkpoint(ctx, options)
	if err != nil {
		return err
	}
	if options.SetDefault {
		con.say("New boxes of this project start from checkpoint %s.", checkpoint.Name)
	} else {
		con.say("Start a box from it with `--snapshot %s`.", checkpoint.Name)
	}
	con.print("%s", checkpoint.Name)
	return nil
}

// checkpointView is a checkpoint as --json prints it. Its keys are a promise.
type checkpointView struct {
	ID       string    `json:"id"`
	Name     string    `json:"name"`
	Provider string    `json:"provider"`
	Project  string    `json:"project"`
	Default  bool      `json:"default"`
	Created  time.Time `json:"created"`
}

func (con *console) listCheckpoints(ctx context.Context, global, asJSON bool) (err error) {
	var project teleport.Project
	if !global {
		if project, err = con.host.LocateProject(ctx, "."); err != nil {
			return err
		}
	}
	checkpoints, err := con.host.Checkpoints(project.Root)
	if err != nil {
		return err
	}
	if err := con.host.Store.UnreadableCheckpoints(); err != nil {
		con.say("%v", err)
	}
	views := []checkpointView{}
	rows := [][]string{{"NAME", "PROVIDER", "AGE", "DEFAULT", "PROJECT"}}
	for _, c := range checkpoints {
		settings, err := schema.LoadSettings(con.host.Store.Path(), c.Project, nil)
		if err != nil {
			return err
		}
		isDefault := settings.DefaultCheckpoint == c.Name
		views = append(views, checkpointView{ID: c.ID, Name: c.Name, Provider: c.Provider, Project: c.Project, Default: isDefault, Created: c.Created})
		rows = append(rows, []string{c.Name, c.Provider, age(c.Created), map[bool]string{true: "yes", false: "-"}[isDefault], c.Project})
	}
	if asJSON {
		return con.printJSON(views)
	} else if len(views) == 0 {
		con.say("No checkpoints. `agentbox checkpoint create` takes one from a box.")
		return nil
	}
	return con.printTable(rows)
}
