package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"agentbox/internal/store"
	"agentbox/internal/text"
	"agentbox/schema"
	"agentbox/teleport"
)

// newAgents is the command for any agent by its name, the user's own among them.
func newAgents(con *console) *cobra.Command {
	var create createOptions
	var launch launchOptions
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
	start.Flags().StringVar(&launch.Prompt, "prompt", "", "run the agent's headless command on this `text`")
	task := taskFlag(start)
	create.register(start)
	launch.register(start)
	start.MarkFlagsMutuallyExclusive("prompt", "initial-prompt")
	start.RunE = con.run(func(ctx context.Context, args []string) error {
		var own []string
		own, launch.Args = splitAtDash(start, args)
		var b store.Box
		var project teleport.Project
		var err error
		if len(own) == 2 {
			b, err = con.find(own[1])
		} else {
			project, err = teleport.Locate(ctx, create.dir)
		}
		queued := start.Flags().Changed("initial-prompt")
		launch.headless = launch.Prompt != ""
		if err == nil && queued {
			err = con.chooseWorker(ctx, &launch, create.dir, own[0])
		} else if err == nil {
			err = con.chooseAgent(&launch, cmp.Or(b.Project, project.Root), own[0], launch.headless)
		}
		switch {
		case err != nil:
			return err
		case queued && b.ID != "":
			return usagef("-i makes a new box: `agentbox send %s` gives this one a prompt", b.Name)
		case queued:
			return con.filePrompt(ctx, create, launch, *task)
		case b.ID != "":
			return con.startIn(ctx, b, launch, create.noAttach)
		}
		if err := con.check(ctx, &launch, create.dir); err != nil {
			return err
		}
		c, err := con.createFor(ctx, create, &launch, nil, nil)
		if err != nil {
			return err
		}
		defer c.Close()
		return con.launch(ctx, c, launch, create.noAttach)
	})
	return parent("agent", "Start any agent, also one from your settings, or see how one is doing", start, newAgentState(con), newAgentWaitFor(con))
}

func (a *console) chooseAgent(launch *launchOptions, project, name string, headless bool) (err error) {
	if launch.Agent, err = a.host.FindAgent(project, name); err != nil {
		return err
	}
	if len(launch.Agent.Pass) > 0 {
		a.say("%s is given these variables as they are, so the box can read them: %s.", name, text.Some(launch.Agent.Pass, 10))
	}
	if !headless {
		return nil
	}
	settings, err := schema.LoadSettings(a.host.Store.Path(), project, nil)
	if err == nil && (len(settings.Agents[name].Headless) == 0 || launch.Agent.Conversations != nil) {
		err = usagef("%s has no headless command in your settings: pass its own arguments after --", name)
	}
	return err
}
