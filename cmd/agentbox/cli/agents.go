package cli

import (
	"context"

	"github.com/spf13/cobra"

	"agentbox/app"
)

// newAgents is the command for any agent by its name, those from the user's settings included.
func newAgents(con *console) *cobra.Command {
	var request app.Request
	start := &cobra.Command{
		Use:   "start NAME [box] [-- arguments]",
		Short: "Start an agent in a new box, or in the box that is named",
		Example: `  agentbox agent start aider
  agentbox agent start gemini fix-login --prompt "Review the last commit"`,
		Args: cobra.MatchAll(beforeDash(2), func(cmd *cobra.Command, args []string) error {
			own, _ := splitAtDash(cmd, args)
			return cobra.MinimumNArgs(1)(cmd, own)
		}),
	}
	start.Flags().StringVar(&request.Prompt, "prompt", "", "run the agent's headless command on this `text`")
	task := taskFlag(start)
	createFlags(start, &request)
	launchFlags(start, &request)
	start.MarkFlagsMutuallyExclusive("prompt", "initial-prompt")
	start.RunE = runE(con, func(ctx context.Context, args []string) error {
		args, request.Args = splitAtDash(start, args)
		request.Agent = args[0]
		queued := start.Flags().Changed("initial-prompt")
		if len(args) == 1 && queued {
			return queuePrompt(ctx, con, request, *task)
		} else if len(args) == 1 {
			return launch(ctx, con, request.Detach, func() (*app.Started, error) { return con.app.Start(ctx, con, request, nil) })
		}
		b, err := con.app.Find(args[1])
		if err != nil {
			return err
		} else if queued {
			return app.Invalidf("-i makes a new box: `agentbox send %s` gives this one a prompt", b.Name)
		}
		return launch(ctx, con, request.Detach, func() (*app.Started, error) { return con.app.StartIn(ctx, con, b, request) })
	})
	return parent("agent", "Start any agent, also one from your settings, or see how one is doing",
		"  agentbox agent start aider\n  agentbox agent state fix-login",
		start, newAgentState(con), newAgentWaitFor(con))
}
