package box

import (
	"context"
	"fmt"
	"io"
	"slices"

	"agentbox/fork"
	"agentbox/internal/agent"
	"agentbox/internal/guestapi"
	"agentbox/internal/link"
	"agentbox/internal/store"
	"agentbox/schema"
)

// shellSession is the tmux session of a box that has no agent.
const shellSession = "shell"

// Run is an agent to start, and how.
type Run struct {
	Agent agent.Agent
	agent.Launch
	// DirectModel puts the real model credential in the box.
	DirectModel bool
	// Output, if set, is where Ask copies all that an agent of the user's own prints, instead of telling it line by line.
	Output io.Writer

	// Accounts are set by Choose, where the user starts the agent. Any other run has those that its box keeps.
	Accounts agent.Accounts
	chosen   bool
	// message is the id of the queued one that Prompt comes from.
	message string
}

func (r Run) record(interactive bool) *store.Agent {
	return &store.Agent{
		Name: r.Agent.Name, Model: r.Model, KeepPermissions: r.KeepPermissions, DirectModel: r.DirectModel, Interactive: interactive,
		Headless: r.Agent.Headless != nil && r.Agent.Headless(r.Args) || r.Agent.Ask == nil && r.Prompt != "",
	}
}

// Counted is true if the agent's model calls pass the relay.
func (r Run) Counted() bool { return !r.DirectModel && len(r.Agent.APIs) > 0 }

// FindAgent returns a built-in agent, or one from the user's settings.
func (h *Host) FindAgent(project, name string) (agent.Agent, error) {
	builtIn, notFound := agent.Find(name)
	if notFound == nil {
		return builtIn, nil
	}
	settings, err := schema.LoadSettings(h.Store.Path(), project, nil)
	if err != nil {
		return agent.Agent{}, err
	}
	if custom, ok := settings.Agents[name]; ok && len(custom.Command) > 0 {
		return agent.Custom(name, custom.Command, custom.Headless, custom.Env), nil
	}
	return agent.Agent{}, fmt.Errorf("%w\nAdd it under `agents:` with `agentbox config edit --global`", notFound)
}

// readyAgent configures the box for an agent, and returns the command that runs it.
func (c *Connection) readyAgent(ctx context.Context, run Run) (command link.Command, err error) {
	run.Dir = c.Box.Dir()
	if err := c.checkRoute(run); err != nil {
		return command, err
	}
	accounts, err := c.accountsFor(ctx, run)
	if err != nil {
		return command, err
	}
	if command.Env, err = c.passedVariables(run, accounts); err != nil {
		return command, err
	}
	if err := c.bringSetup(ctx, run.Agent); err != nil {
		return command, err
	}
	// A box that holds its key keeps it, where this shell has another or none.
	run.Access = run.Agent.Reach(accounts, c.host.environ(c.Box.ID).Get, run.DirectModel)
	if len(run.Access) > 0 {
		err = configure(ctx, c.Client, run.Agent.Configure(run.Launch))
	}
	command.Args = run.Agent.Command(run.Launch)
	command.Dir = run.Dir
	return command, err
}

func (c *Connection) update(ctx context.Context, change func(*store.Box)) error {
	box, err := c.host.Store.Update(ctx, c.Box.ID, change)
	if err == nil {
		c.Box = box
	}
	return err
}

// PrepareAgent makes an agent the box's own, and returns the command that runs it.
func (c *Connection) PrepareAgent(ctx context.Context, run Run, interactive bool) (link.Command, error) {
	command, err := c.readyAgent(ctx, run)
	if err != nil {
		return command, err
	}
	return command, c.SetAgent(ctx, run, interactive)
}

// SetAgent records the agent that later commands resume, and send messages to.
func (c *Connection) SetAgent(ctx context.Context, run Run, interactive bool) error {
	before := c.Box.Agent
	err := c.update(ctx, func(box *store.Box) { box.Agent = run.record(interactive) })
	if err != nil || worksWithoutHost(before) == worksWithoutHost(c.Box.Agent) {
		return err
	}
	// The host may go away before the relay next looks at the box.
	return c.host.updateAutoStop(ctx, c.Box.ID)
}

// SetLoop records that the box runs a loop, together with the agent that does so.
func (c *Connection) SetLoop(ctx context.Context, run Run, title string) error {
	return c.update(ctx, func(box *store.Box) {
		box.Agent = run.record(false)
		box.Loop = &store.Loop{Title: title}
	})
}

// StartAgent starts an agent in the tmux session of its name, unless it is running there.
func (c *Connection) StartAgent(ctx context.Context, run Run) error {
	command, err := c.PrepareAgent(ctx, run, true)
	if err != nil {
		return err
	}
	opening := &guestapi.Opening{Prompted: run.Prompt != "", Message: run.message}
	return post(ctx, c.Client, guestapi.StartSession, guestapi.Session{Name: run.Agent.Name, Command: command, Agent: opening})
}

// Resume has run carry on the agent's last conversation in the box, if it has had one.
func (c *Connection) Resume(ctx context.Context, run *Run) (err error) {
	if run.Agent.Conversations != nil {
		run.Conversation, err = fork.Latest(ctx, c.Client, run.Agent)
	}
	return err
}

// Sessions lists the box's tmux sessions.
func (c *Connection) Sessions(ctx context.Context) ([]string, error) {
	return guestapi.Sessions.Call(ctx, c.Client, link.None{})
}

// Session returns the tmux session to attach to: the agent's, which is resumed if it has ended,
// or else a shell's.
func (c *Connection) Session(ctx context.Context) (string, error) { return c.session(ctx, "") }

// session gives the prompt to an agent whose conversation it resumes.
func (c *Connection) session(ctx context.Context, prompt string) (string, error) {
	last := c.Box.Agent
	if last == nil {
		return shellSession, post(ctx, c.Client, guestapi.StartSession, guestapi.Session{Name: shellSession, Command: link.Command{Dir: c.Box.Dir()}})
	}
	running, err := c.Sessions(ctx)
	if err != nil || slices.Contains(running, last.Name) {
		return last.Name, err
	}
	run, err := c.lastRun(ctx)
	if err != nil {
		return "", err
	} else if run.Conversation.ID != "" {
		run.Prompt = prompt
	}
	return last.Name, c.StartAgent(ctx, run)
}

// RunOf is the agent of a box that has one, as it was last started.
func (h *Host) RunOf(box store.Box) (run Run, err error) {
	last := box.Agent
	run = Run{Launch: agent.Launch{KeepPermissions: last.KeepPermissions, Model: last.Model}, DirectModel: last.DirectModel}
	run.Agent, err = h.FindAgent(box.Project, last.Name)
	return run, err
}

// lastRun also has the agent carry on its last conversation.
func (c *Connection) lastRun(ctx context.Context) (Run, error) {
	run, err := c.host.RunOf(c.Box)
	if err == nil {
		err = c.Resume(ctx, &run)
	}
	return run, err
}

// Quiesce ends the box's sessions and jobs, so that no agent writes any more.
func (c *Connection) Quiesce(ctx context.Context) error {
	_, err := guestapi.EndSessions.Call(ctx, c.Client, link.None{})
	return err
}
