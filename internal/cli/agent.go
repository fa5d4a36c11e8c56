package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"agentbox/internal/agent"
	"agentbox/internal/box"
	"agentbox/internal/text"
)

func newAgent(app *app, a agent.Agent) *cobra.Command {
	var options createOptions
	var launch agent.Launch
	cmd := &cobra.Command{
		Use:   a.Name + " [flags] [-- " + a.Title + " arguments]",
		Short: "Start " + a.Title + " in a new box",
		Example: fmt.Sprintf(`  agentbox %[1]s
  agentbox %[1]s -n fix-login -d -- "Fix the login test"
  agentbox %[1]s -- -p "Summarise my uncommitted work"`, a.Name),
		Args:                  beforeDash(0),
		DisableFlagsInUseLine: true,
	}
	options.register(cmd)
	cmd.Flags().BoolVar(&launch.KeepPermissions, "no-dangerously-skip-permissions", false, "keep the agent's permission prompts")
	cmd.RunE = app.run(func(ctx context.Context, args []string) error {
		launch.Args = args
		if _, err := app.prefix(""); err != nil {
			return err
		}
		if err := box.CheckCredential(a); err != nil {
			return err
		}
		options.agent = &a
		options.skipWizard = a.Headless(args) || options.noAttach
		options.keepPermissions = launch.KeepPermissions
		c, err := app.create(ctx, options)
		if err != nil {
			return err
		}
		defer c.Close()
		return app.startAgent(ctx, c, a, launch, options.noAttach)
	})
	return cmd
}

func (a *app) startAgent(ctx context.Context, c *box.Connection, which agent.Agent, launch agent.Launch, noAttach bool) error {
	if which.Headless(launch.Args) && !noAttach {
		return a.runHeadless(ctx, c, which, launch)
	}
	if err := c.StartAgent(ctx, which, launch); err != nil {
		return err
	}
	if noAttach || !a.interactive() {
		a.say("%s is running. Join it with `agentbox attach %s`.", which.Title, c.Box.Name)
		a.print("%s", c.Box.Name)
		return nil
	}
	return a.attach(ctx, c, which.Name)
}

// runHeadless prints the agent's answer, and returns once its commits are on the host.
func (a *app) runHeadless(ctx context.Context, c *box.Connection, which agent.Agent, launch agent.Launch) error {
	command, err := c.PrepareAgent(ctx, which, launch)
	if err != nil {
		return err
	}
	stdout, stderr := asText(a.out), asText(a.err)
	var stdin io.Reader
	if !isTerminal(a.in) {
		stdin = a.in
	}
	code, err := c.Client.Run(ctx, command, stdin, stdout, stderr)
	if err := errors.Join(err, stdout.Close(), stderr.Close()); err != nil {
		return err
	}
	if err := c.Land(ctx); err != nil {
		return err
	}
	return exitCode(code)
}

// asText keeps a box's output from controlling a terminal. A file or a pipe gets it exactly.
func asText(f *os.File) io.WriteCloser {
	if isTerminal(f) {
		return text.NewWriter(f)
	}
	return unclosed{f}
}

type unclosed struct{ io.Writer }

func (unclosed) Close() error { return nil }
