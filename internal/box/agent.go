package box

import (
	"context"
	"fmt"
	"os"
	"slices"

	"agentbox/internal/agent"
	"agentbox/internal/guestapi"
	"agentbox/internal/link"
	"agentbox/internal/store"
)

// shellSession is the tmux session of a box that has no agent.
const shellSession = "shell"

// CheckCredential says how to get a model credential for the agent, if the host has none.
func CheckCredential(a agent.Agent) error {
	if _, err := a.API.Upstream(os.Getenv); err != nil {
		return fmt.Errorf("%s cannot start: %w", a.Title, err)
	}
	return nil
}

// readyAgent configures the box for an agent, and returns the command that runs it.
func (c *Connection) readyAgent(ctx context.Context, a agent.Agent, launch agent.Launch) (command link.Command, err error) {
	launch.Dir, launch.Credential = c.Box.Dir(), a.API.Credential(os.Getenv)
	// From a shell without a credential, the box goes on with the one that the relay holds for it.
	if launch.Credential != "" {
		err = configure(ctx, c.Client, a.Configure(launch))
	}
	return link.Command{Args: a.Command(launch), Dir: launch.Dir}, err
}

// PrepareAgent makes an agent the box's own, and returns the command that runs it.
func (c *Connection) PrepareAgent(ctx context.Context, a agent.Agent, launch agent.Launch) (link.Command, error) {
	command, err := c.readyAgent(ctx, a, launch)
	if err != nil {
		return command, err
	}
	box, err := c.host.Store.Update(ctx, c.Box.ID, func(box *store.Box) {
		box.Agent = &store.Agent{Name: a.Name, KeepPermissions: launch.KeepPermissions}
	})
	if err != nil {
		return link.Command{}, err
	}
	c.Box = box
	return command, nil
}

// StartAgent starts an agent in the tmux session of its name, unless it is running there.
func (c *Connection) StartAgent(ctx context.Context, a agent.Agent, launch agent.Launch) error {
	command, err := c.PrepareAgent(ctx, a, launch)
	if err != nil {
		return err
	}
	return post(ctx, c.Client, guestapi.StartSession, guestapi.Session{Name: a.Name, Command: command})
}

// Sessions lists the box's tmux sessions.
func (c *Connection) Sessions(ctx context.Context) ([]string, error) {
	return guestapi.Sessions.Call(ctx, c.Client, link.None{})
}

// Session returns the tmux session to attach to: the agent's, which is resumed if it has ended,
// or else a shell's.
func (c *Connection) Session(ctx context.Context) (string, error) {
	if c.Box.Agent == nil {
		return shellSession, post(ctx, c.Client, guestapi.StartSession, guestapi.Session{Name: shellSession, Command: link.Command{Dir: c.Box.Dir()}})
	}
	running, err := c.Sessions(ctx)
	if err != nil || slices.Contains(running, c.Box.Agent.Name) {
		return c.Box.Agent.Name, err
	}
	a, err := agent.Find(c.Box.Agent.Name)
	if err != nil {
		return "", err
	}
	return a.Name, c.StartAgent(ctx, a, agent.Launch{KeepPermissions: c.Box.Agent.KeepPermissions, Resume: true})
}

// quiesce ends the box's sessions, so that no agent writes while its work is being saved.
func (c *Connection) quiesce(ctx context.Context) error {
	_, err := guestapi.EndSessions.Call(ctx, c.Client, link.None{})
	return err
}
