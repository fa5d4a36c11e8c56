package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"agentbox/internal/box"
	"agentbox/internal/fleet"
	"agentbox/internal/mcp"
	"agentbox/teleport"
)

func newMCP(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:       "mcp",
		Short:     "Let an agent on this machine delegate tasks to boxes",
		Long:      "Serve the Model Context Protocol on standard input and output, for the project in this folder.",
		Example:   "  claude mcp add agentbox -- agentbox mcp",
		Args:      cobra.MatchAll(cobra.MaximumNArgs(1), cobra.OnlyValidArgs),
		ValidArgs: []string{"start"},
	}
	var defaults unattendedOptions
	flags := cmd.Flags()
	providerFlag(cmd, &defaults.create.Provider)
	flags.StringVar(&defaults.create.network.mode, "network", "", "what its boxes may reach, if not as for -i and ralph")
	flags.Var((*tokenCount)(&defaults.create.Budget), "budget", "most tokens for each of its boxes")
	defaults.create.dir, defaults.create.seed, defaults.create.yes, defaults.launch.modelCredentials = ".", "bundle", true, "host"
	cmd.RunE = app.run(func(ctx context.Context, _ []string) error {
		// The protocol alone has the real ones.
		app.out = os.Stderr
		return mcp.Serve(ctx, app.fleet(), currentVersion(), func(ctx context.Context, order mcp.Order) (box.CreateOptions, *fleet.Plan, error) {
			o := ralphOptions{unattendedOptions: defaults, prd: order.PRD, goal: order.Goal, limits: order.Limits}
			o.agent, o.launch.Model, o.create.Teleport.Name = order.Agent, order.Model, order.Name
			plan, err := app.planOrder(ctx, &o, order.Loop)
			if err == nil {
				err = app.planTask(ctx, &o.create, &o.launch)
			}
			return o.create.CreateOptions, plan, err
		})
	})
	return cmd
}

func (a *app) planOrder(ctx context.Context, o *ralphOptions, loop bool) (plan *fleet.Plan, err error) {
	if loop {
		_, plan, err = a.planLoop(ctx, o)
		return plan, err
	}
	project, err := teleport.Locate(ctx, o.create.dir)
	if err != nil {
		return nil, err
	}
	return nil, a.chooseWorker(&o.launch, project.Root, o.agent)
}
