package cli

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"agentbox/internal/fleet"
	"agentbox/schema"
	"agentbox/teleport"
)

func newQueuePriority(app *app) *cobra.Command {
	return &cobra.Command{
		Use: "priority BOX urgent|high|medium|low", Short: "Move a box in the queue and in the inbox",
		Example: "  agentbox queue priority fix-login urgent", Args: cobra.ExactArgs(2), ValidArgsFunction: completeBoxes,
		RunE: app.run(func(ctx context.Context, args []string) error {
			priority, err := fleet.ParsePriority(args[1])
			if err != nil {
				return usageError{err}
			}
			b, err := app.find(args[0])
			if err == nil {
				err = app.fleet().SetPriority(ctx, b.ID, priority)
			}
			if err == nil {
				app.say("The priority of %s is %s.", b.Name, priority)
			}
			return err
		}),
	}
}

func newQueueRank(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rank [FOLDER...]",
		Short: "Show or set which projects come first, whatever their tasks' priority",
		Example: `  agentbox queue rank ~/shop ~/blog
  agentbox queue rank --clear`,
	}
	none, asJSON := cmd.Flags().Bool("clear", false, "rank all projects alike"), jsonFlag(cmd)
	cmd.RunE = app.run(func(ctx context.Context, args []string) error {
		if len(args) > 0 || *none {
			if err := app.rank(ctx, args); err != nil {
				return err
			}
		}
		settings, err := app.fleet().Settings()
		if err != nil {
			return err
		} else if *asJSON {
			return app.printJSON(append([]string{}, settings.RankedProjects...))
		} else if len(settings.RankedProjects) == 0 {
			app.say("All projects rank alike.")
		}
		for i, project := range settings.RankedProjects {
			app.print("%d  %s", i+1, project)
		}
		return nil
	})
	return cmd
}

func (a *app) rank(ctx context.Context, folders []string) error {
	projects := []string{}
	for _, folder := range folders {
		project, err := teleport.Locate(ctx, folder)
		if err != nil {
			return err
		} else if !slices.Contains(projects, project.Root) {
			projects = append(projects, project.Root)
		}
	}
	list, err := json.Marshal(projects)
	return errors.Join(err, schema.SetSetting(a.host.Store.Path(), "", "queue.projects", string(list)))
}
