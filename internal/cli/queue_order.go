package cli

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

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
		switch {
		case err != nil:
			return err
		case *asJSON:
			return app.printJSON(append([]string{}, settings.RankedProjects...))
		case len(settings.RankedProjects) == 0:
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
	var projects []string
	for _, folder := range folders {
		project, err := teleport.Locate(ctx, folder)
		if err != nil {
			return err
		} else if !slices.Contains(projects, project.Root) {
			projects = append(projects, project.Root)
		}
	}
	return a.setGlobalList("queue.projects", projects)
}

func newQueueLimit(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "limit [PROVIDER] [NUMBER|none]",
		Short: "Show or set how many agents work at once",
		Long:  "Show or set how many agents work at once. A provider with a limit of its own takes nothing from that of the others.",
		Example: `  agentbox queue limit 3
  agentbox queue limit kubernetes 20`,
		Args: cobra.MaximumNArgs(2),
	}
	cmd.RunE = app.run(func(_ context.Context, args []string) error {
		settings, err := app.fleet().Settings()
		switch {
		case err != nil:
			return err
		case len(args) == 0:
			app.print("%d", settings.MaxConcurrent)
			for _, limit := range settings.ProviderLimits {
				app.print("%s", limit)
			}
			return nil
		case len(args) == 1:
			return app.setGlobal("queue.maxConcurrent", args[0])
		}
		settings.ProviderLimits = slices.DeleteFunc(settings.ProviderLimits, func(limit string) bool { return strings.HasPrefix(limit, args[0]+"=") })
		if args[1] != "none" {
			settings.ProviderLimits = append(settings.ProviderLimits, args[0]+"="+args[1])
		}
		if _, err := fleet.SlotsIn(settings); err != nil {
			return usagef("give a provider and a number, as in `agentbox queue limit kubernetes 20`")
		}
		return app.setGlobalList("queue.providers", settings.ProviderLimits)
	})
	return cmd
}

func (a *app) setGlobal(key, value string) error {
	return asUsage[schema.SettingError](schema.SetSetting(a.host.Store.Path(), "", key, value))
}

func (a *app) setGlobalList(key string, values []string) error {
	list, err := json.Marshal(append([]string{}, values...))
	if err != nil {
		return err
	}
	return a.setGlobal(key, string(list))
}
