package cli

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"agentbox/app/box"
	"agentbox/fork"
	"agentbox/internal/agent"
	"agentbox/internal/store"
)

// newAgent is the command of a built-in agent.
func newAgent(con *console, a agent.Agent) *cobra.Command {
	var create createOptions
	launch := launchOptions{Run: box.Run{Agent: a}}
	cmd := &cobra.Command{
		Use:   a.Name + " [flags] [-- " + a.Title + " arguments]",
		Short: "Start " + a.Title + " in a new box",
		Example: fmt.Sprintf(`  agentbox %[1]s
  agentbox %[1]s -c -n fix-login
  agentbox %[1]s -i "Fix the flaky login test" --priority high
  agentbox %[1]s -- %[2]s "Summarise my uncommitted work"`, a.Name, a.Ask[0]),
		Args:                  beforeDash(0),
		DisableFlagsInUseLine: true,
	}
	latest := cmd.Flags().BoolP("continue", "c", false, "carry on this project's latest conversation in the box")
	session := cmd.Flags().String("resume", "", "carry on the conversation of this `id` in the box")
	task := taskFlag(cmd)
	create.register(cmd)
	launch.register(cmd)
	cmd.MarkFlagsMutuallyExclusive("continue", "resume", "initial-prompt")
	cmd.AddCommand(newAgentStart(con, a))
	addLogin(cmd, con, a)
	cmd.RunE = con.run(func(ctx context.Context, args []string) (err error) {
		launch.Args = args
		if cmd.Flags().Changed("initial-prompt") {
			return con.filePrompt(ctx, create, launch, *task)
		}
		if err := con.check(ctx, &launch, create.dir); err != nil {
			return err
		}
		var parcel *fork.Export
		if *latest || *session != "" {
			if parcel, err = con.packFromHost(ctx, create.dir, fork.Query{Agent: a.Name, Session: *session}, false); err != nil {
				return err
			}
			defer parcel.Close()
		}
		c, err := con.createFor(ctx, create, &launch, parcel, nil)
		if err != nil {
			return err
		}
		defer c.Close()
		return con.launch(ctx, c, launch, create.noAttach)
	})
	return cmd
}

func newAgentStart(con *console, a agent.Agent) *cobra.Command {
	launch := launchOptions{Run: box.Run{Agent: a}}
	cmd := &cobra.Command{
		Use:     "start [box] [-- " + a.Title + " arguments]",
		Short:   "Start " + a.Title + " in a box that exists",
		Long:    "Start " + a.Title + " in a box that exists. Without arguments, it resumes its last conversation there.",
		Example: "  agentbox " + a.Name + " start fix-login",
		Args:    beforeDash(1),
	}
	noAttach := cmd.Flags().BoolP("no-attach", "d", false, "leave it in the background")
	launch.register(cmd)
	return con.onBox(cmd, func(ctx context.Context, b store.Box) error {
		_, launch.Args = splitAtDash(cmd, cmd.Flags().Args())
		return con.startIn(ctx, b, launch, *noAttach)
	})
}

// startIn starts an agent in an existing box, or joins it if it is running there.
func (a *console) startIn(ctx context.Context, b store.Box, launch launchOptions, noAttach bool) error {
	if err := a.check(ctx, &launch, filepath.Join(b.Project, b.Subfolder)); err != nil {
		return err
	}
	if b.Budget > 0 && !launch.Counted() {
		return errUncounted
	}
	if b.State == store.Queued && len(launch.Args) == 0 && b.Agent.Name == launch.Agent.Name && b.Agent.DirectModel == launch.DirectModel {
		a.say("Box %s is a task that has not started yet. It will run on this account.", b.Name)
		return a.host.Assign(ctx, b, launch.Run)
	}
	c, err := a.host.ConnectToStart(ctx, b)
	if err != nil {
		return err
	}
	defer c.Close()
	running, err := c.Sessions(ctx)
	hasTask := len(launch.Args) > 0 || launch.Prompt != ""
	switch {
	case err != nil:
		return err
	case hasTask && (!launch.headless || noAttach) && slices.Contains(running, launch.Agent.Name):
		return fmt.Errorf("%s is already running in %s, and would not get these arguments\n`agentbox attach %[2]s` joins it", launch.Agent.Title, b.Name)
	case !hasTask:
		if err := c.Resume(ctx, &launch.Run); err != nil {
			return err
		}
	}
	return a.launch(ctx, c, launch, noAttach)
}
