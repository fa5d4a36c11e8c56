package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"agentbox/app"
	"agentbox/app/queue"
	"agentbox/schema"
)

func newQueuePriority(con *console) *cobra.Command {
	return &cobra.Command{
		Use: "priority BOX urgent|high|medium|low", Short: "Move a box in the queue and in the inbox",
		Example: "  agentbox queue priority fix-login urgent", Args: cobra.ExactArgs(2),
		RunE: runE(con, func(ctx context.Context, args []string) error {
			b, err := con.app.Find(args[0])
			if err != nil {
				return err
			}
			return con.sayResult(con.app.SetPriority(ctx, b, args[1]))
		}),
	}
}

func newQueueRank(con *console) *cobra.Command {
	cmd := withJSON(con, &cobra.Command{
		Use:   "rank [FOLDER...]",
		Short: "Show or set which projects come first, whatever their tasks' priority",
		Example: `  agentbox queue rank ~/shop ~/blog
  agentbox queue rank --clear`,
	})
	none := cmd.Flags().Bool("clear", false, "rank all projects alike")
	return onArgs(con, cmd, func(ctx context.Context, args []string) error {
		if len(args) > 0 || *none {
			if err := con.app.Tasks.RankProjects(ctx, args); err != nil {
				return asUsage[schema.SettingError](err)
			}
		}
		settings, err := con.app.Tasks.Settings()
		switch {
		case err != nil:
			return err
		case con.asJSON:
			return con.printJSON(orEmpty(settings.RankedProjects))
		case len(settings.RankedProjects) == 0:
			con.say("All projects rank alike.")
		}
		for i, project := range settings.RankedProjects {
			con.print("%d  %s", i+1, project)
		}
		return nil
	})
}

func newQueueLimit(con *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "limit [PROVIDER] [NUMBER|none]",
		Short: "Show or set how many agents work at once",
		Long:  "Show or set how many agents work at once. Agents on a provider with its own limit do not count toward the general one.",
		Example: `  agentbox queue limit 3
  agentbox queue limit kubernetes 20`,
		Args: cobra.MaximumNArgs(2),
	}
	return onArgs(con, cmd, func(_ context.Context, args []string) error {
		settings, err := con.app.Tasks.Settings()
		switch {
		case err != nil:
			return err
		case len(args) == 1:
			err = con.app.Tasks.SetLimit(args[0])
		case len(args) == 2:
			err = con.app.Tasks.SetProviderLimit(args[0], args[1])
		default:
			con.print("%d", settings.MaxConcurrent)
			for _, limit := range settings.ProviderLimits {
				con.print("%s", limit)
			}
		}
		if errors.Is(err, queue.ErrProviderLimit) {
			return app.InputError{Err: err}
		}
		return asUsage[schema.SettingError](err)
	})
}
