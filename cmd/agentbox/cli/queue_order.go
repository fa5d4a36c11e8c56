package cli

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"agentbox/app/queue"
	"agentbox/schema"
	"agentbox/teleport"
)

func newQueuePriority(con *console) *cobra.Command {
	return &cobra.Command{
		Use: "priority BOX urgent|high|medium|low", Short: "Move a box in the queue and in the inbox",
		Example: "  agentbox queue priority fix-login urgent", Args: cobra.ExactArgs(2), ValidArgsFunction: completeBoxes,
		RunE: con.run(func(ctx context.Context, args []string) error {
			priority, err := queue.ParsePriority(args[1])
			if err != nil {
				return usageError{error: err}
			}
			b, err := con.find(args[0])
			if err == nil {
				err = con.fleet().SetPriority(ctx, b.ID, priority)
			}
			if err == nil {
				con.say("The priority of %s is %s.", b.Name, priority)
			}
			return err
		}),
	}
}

func newQueueRank(con *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rank [FOLDER...]",
		Short: "Show or set which projects come first, whatever their tasks' priority",
		Example: `  agentbox queue rank ~/shop ~/blog
  agentbox queue rank --clear`,
	}
	none := cmd.Flags().Bool("clear", false, "rank all projects alike")
	asJSON := jsonFlag(cmd)
	cmd.RunE = con.run(func(ctx context.Context, args []string) error {
		if len(args) > 0 || *none {
			if err := con.rank(ctx, args); err != nil {
				return err
			}
		}
		settings, err := con.fleet().Settings()
		switch {
		case err != nil:
			return err
		case *asJSON:
			return con.printJSON(append([]string{}, settings.RankedProjects...))
		case len(settings.RankedProjects) == 0:
			con.say("All projects rank alike.")
		}
		for i, project := range settings.RankedProjects {
			con.print("%d  %s", i+1, project)
		}
		return nil
	})
	return cmd
}

func (a *console) rank(ctx context.Context, folders []string) error {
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

func newQueueLimit(con *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "limit [PROVIDER] [NUMBER|none]",
		Short: "Show or set how many agents work at once",
		Long:  "Show or set how many agents work at once. A provider with a limit of its own takes nothing from that of the others.",
		Example: `  agentbox queue limit 3
  agentbox queue limit kubernetes 20`,
		Args: cobra.MaximumNArgs(2),
	}
	cmd.RunE = con.run(func(_ context.Context, args []string) error {
		settings, err := con.fleet().Settings()
		switch {
		case err != nil:
			return err
		case len(args) == 0:
			con.print("%d", settings.MaxConcurrent)
			for _, limit := range settings.ProviderLimits {
				con.print("%s", limit)
			}
			return nil
		case len(args) == 1:
			return con.setGlobal("queue.maxConcurrent", args[0])
		}
		settings.ProviderLimits = slices.DeleteFunc(settings.ProviderLimits, func(limit string) bool { return strings.HasPrefix(limit, args[0]+"=") })
		if args[1] != "none" {
			settings.ProviderLimits = append(settings.ProviderLimits, args[0]+"="+args[1])
		}
		if _, err := queue.SlotsIn(settings); err != nil {
			return usagef("give a provider and a number, as in `agentbox queue limit kubernetes 20`")
		}
		return con.setGlobalList("queue.providers", settings.ProviderLimits)
	})
	return cmd
}

func (a *console) setGlobal(key, value string) error {
	return asUsage[schema.SettingError](schema.SetSetting(a.host.Store.Path(), "", key, value))
}

func (a *console) setGlobalList(key string, values []string) error {
	list, err := json.Marshal(append([]string{}, values...))
	if err != nil {
		return err
	}
	return a.setGlobal(key, string(list))
}
