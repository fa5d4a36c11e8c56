package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"agentbox/app"
	"agentbox/fork"
	"agentbox/internal/agent"
	"agentbox/internal/store"
)

// newAgent is the command of a built-in agent.
func newAgent(con *console, a agent.Agent) *cobra.Command {
	request := app.Request{Agent: a.Name}
	cmd := &cobra.Command{
		Use:   a.Name + " [flags] [-- " + a.Title + " arguments]",
		Short: "Start " + a.Title + " in a new box",
		Example: fmt.Sprintf(`  agentbox %[1]s
  agentbox %[1]s -c -n fix-login
  agentbox %[1]s -i "Fix the flaky login test" --priority high
  agentbox %[1]s -- %[2]s "Summarise my uncommitted work"`, a.Name, a.HeadlessArgs[0]),
		Args:                  cobra.MatchAll(beforeDash(0), refuseAgentsFlags(a)),
		Annotations:           map[string]string{agentAnnotation: a.Name},
		DisableFlagsInUseLine: true,
	}
	latest := cmd.Flags().BoolP("continue", "c", false, "continue this project's latest conversation in the box")
	session := cmd.Flags().String("resume", "", "continue the conversation with this `id` in the box")
	task := taskFlag(cmd)
	createFlags(cmd, &request)
	launchFlags(cmd, &request)
	cmd.MarkFlagsMutuallyExclusive("continue", "resume", "initial-prompt")
	cmd.AddCommand(newAgentStart(con, a))
	addLogin(cmd, con, a)
	return onArgs(con, cmd, func(ctx context.Context, args []string) error {
		request.Args = args
		if cmd.Flags().Changed("initial-prompt") {
			return queuePrompt(ctx, con, request, *task)
		}
		var resume *fork.Query
		if *latest || *session != "" {
			resume = &fork.Query{Agent: a.Name, Session: *session}
		}
		return launch(ctx, con, request.Detach, func() (*app.Started, error) { return con.app.Start(ctx, con, request, resume) })
	})
}

func newAgentStart(con *console, a agent.Agent) *cobra.Command {
	request := app.Request{Agent: a.Name}
	cmd := &cobra.Command{
		Use:         "start [box] [-- " + a.Title + " arguments]",
		Short:       "Start " + a.Title + " in an existing box",
		Long:        "Start " + a.Title + " in an existing box. Without arguments, it resumes its last conversation there.",
		Example:     "  agentbox " + a.Name + " start fix-login",
		Args:        beforeDash(1),
		Annotations: map[string]string{agentAnnotation: a.Name},
	}
	cmd.Flags().BoolVarP(&request.Detach, "no-attach", "d", false, "leave it in the background")
	launchFlags(cmd, &request)
	return onBox(con, cmd, func(ctx context.Context, b store.Box) error {
		_, request.Args = splitAtDash(cmd, cmd.Flags().Args())
		return launch(ctx, con, request.Detach, func() (*app.Started, error) { return con.app.StartIn(ctx, con, b, request) })
	})
}

// launch calls start, and then attaches to the agent, shows the output of a headless one, or prints the box's name.
func launch(ctx context.Context, con *console, detach bool, start func() (*app.Started, error)) error {
	// Refuse an invalid prefix key now, before a box is made or woken.
	if _, err := attachPrefix(con, ""); err != nil {
		return err
	}
	started, err := start()
	if started == nil {
		return err
	}
	c := started.Connection
	defer c.Close()
	switch {
	case started.Headless != nil && isTerminal(con.in):
		return runAndLand(ctx, con, c, *started.Headless, nil)
	case started.Headless != nil:
		return runAndLand(ctx, con, c, *started.Headless, con.in)
	case detach || !con.interactive():
		result, err := started.Detach(ctx)
		if err == nil {
			con.say("%s", result)
		}
		con.print("%s", c.Box.Name)
		return err
	}
	return attach(ctx, con, c, started.Agent.Name)
}
