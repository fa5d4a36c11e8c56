package cli

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/spf13/cobra"

	"agentbox/app/box"
	"agentbox/fork"
	"agentbox/internal/text"
	"agentbox/teleport"
)

// launchOptions are the flags of every command that starts an agent.
type launchOptions struct {
	box.Run
	modelCredentials string
	headless         bool
}

func (o *launchOptions) register(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&o.KeepPermissions, "no-dangerously-skip-permissions", false, "keep the agent's permission prompts")
	cmd.Flags().StringVar(&o.Model, "model", "", "the `model`, as the agent names it")
	cmd.Flags().StringVar(&o.modelCredentials, "model-credentials", "host", "host keeps your model key here; box puts it in the box")
	complete(cmd, "model-credentials", "host", "box")
}

// check refuses, before any box is made or woken, an agent that could not start in dir. It says which account the agent uses.
func (a *console) check(ctx context.Context, o *launchOptions, dir string) error {
	o.DirectModel = o.modelCredentials == "box"
	if !o.DirectModel && o.modelCredentials != "host" {
		return usagef("--model-credentials is host or box, not %q", o.modelCredentials)
	}
	if _, err := a.prefix(""); err != nil {
		return err
	}
	o.headless = o.headless || o.Agent.Headless != nil && o.Agent.Headless(o.Args)
	if err := a.chooseAccount(ctx, &o.Run, dir); err != nil {
		return err
	}
	if o.DirectModel {
		a.say("With --model-credentials box, all that runs in the box can read your model key.")
	}
	return nil
}

func (a *console) chooseAccount(ctx context.Context, run *box.Run, dir string) error {
	project, _ := teleport.Locate(ctx, dir) // What needs the project says why there is none.
	if err := run.Choose(project); err != nil {
		return err
	}
	if len(run.Accounts) > 0 {
		a.say("%s", run.DescribeAccounts())
	}
	return nil
}

// createFor makes a box for an agent, and moves a conversation into it if there is one.
func (a *console) createFor(ctx context.Context, create createOptions, launch *launchOptions, parcel *fork.Export, plan []byte) (*box.Connection, error) {
	create.run = &launch.Run
	create.skipWizard = launch.headless || create.noAttach || parcel != nil
	c, err := a.create(ctx, create)
	if err != nil || parcel == nil {
		return c, err
	}
	if err := c.Adopt(ctx, &launch.Run, parcel, plan); err != nil {
		// The box was made for the conversation alone.
		_, destroyErr := a.host.Destroy(context.WithoutCancel(ctx), c.Box, true)
		return nil, errors.Join(err, destroyErr, c.Close())
	}
	return c, nil
}

func (a *console) launch(ctx context.Context, c *box.Connection, o launchOptions, noAttach bool) error {
	if o.headless && !noAttach {
		return a.runHeadless(ctx, c, o.Run)
	}
	if err := c.StartAgent(ctx, o.Run); err != nil {
		return err
	}
	if noAttach || !a.interactive() {
		a.say("%s is running. Join it with `agentbox attach %s`.", o.Agent.Title, c.Box.Name)
		a.print("%s", c.Box.Name)
		return nil
	}
	return a.attach(ctx, c, o.Agent.Name)
}

// runHeadless prints the agent's answer, and returns once its commits are on the host.
func (a *console) runHeadless(ctx context.Context, c *box.Connection, run box.Run) error {
	command, err := c.PrepareAgent(ctx, run, false)
	if err != nil {
		return err
	}
	if isTerminal(a.in) {
		return a.runAndLand(ctx, c, command, nil)
	}
	return a.runAndLand(ctx, c, command, a.in)
}

// asText keeps a box's output from controlling a terminal. A file or a pipe gets it exactly.
func asText(f *os.File) io.WriteCloser {
	if isTerminal(f) {
		return text.NewWriter(f)
	}
	return unclosed{Writer: f}
}

type unclosed struct{ io.Writer }

func (unclosed) Close() error { return nil }
