package box

import (
	"context"
	"os"
	"slices"

	"golang.org/x/sync/errgroup"

	"agentbox/internal/agent"
	"agentbox/internal/guestapi"
	"agentbox/internal/secretscan"
	"agentbox/internal/store"
	"agentbox/schema"
)

// setupKey names an agent's set-up that has been gathered for a box, and not yet sent.
type setupKey struct{ box, agent string }

// buildWithSetup builds the box and, meanwhile, gathers the set-up of the agent that is about to start in it.
func (c *creation) buildWithSetup(ctx context.Context) (*Connection, error) {
	a := c.firstAgent()
	if a.Bring == nil {
		return c.build(ctx)
	}
	gatherCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	box := c.box
	var setup *agent.Setup
	var gathering errgroup.Group
	gathering.Go(func() (err error) {
		setup, err = gatherSetup(gatherCtx, c.host, box, a)
		return err
	})
	connection, err := c.build(ctx)
	if err != nil {
		cancel()
	}
	// If gathering has failed, bringSetup tries again and reports why.
	if gathering.Wait() == nil && err == nil {
		c.host.gatheredSetups.Store(setupKey{box: box.ID, agent: a.Name}, setup)
	}
	return connection, err
}

// firstAgent returns the agent that the box is made for, or the zero Agent. A queued box has it in its record.
func (c *creation) firstAgent() agent.Agent {
	if c.For != nil {
		return c.For.Agent
	}
	if c.box.Agent != nil {
		if a, err := agent.Find(c.box.Agent.Name); err == nil {
			return a
		}
	}
	return agent.Agent{}
}

func gatherSetup(ctx context.Context, h *Host, box store.Box, a agent.Agent) (*agent.Setup, error) {
	if setup, gathered := h.gatheredSetups.LoadAndDelete(setupKey{box: box.ID, agent: a.Name}); gathered {
		return setup.(*agent.Setup), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return nil, err
	}
	settings, err := schema.LoadSettings(h.Store.Path(), box.Project, nil)
	if err != nil {
		return nil, err
	}
	scanner := secretscan.New(h.Store.Path("cache", "secret-scan.json"))
	// A cache that cannot be saved only makes the next launch slower.
	defer func() { _ = scanner.Save() }()
	return a.GatherSetup(ctx, agent.Host{
		Home:           home,
		Project:        box.Project,
		AllowedServers: settings.AllowMCPServers,
		Getenv:         h.Providers.Environ(box.ID).Get,
		Scanner:        scanner,
	})
}

// uploadSetup gives the box the user's own set-up of an agent, the first time that it runs there.
func (a Agent) uploadSetup(ctx context.Context, coder agent.Agent) error {
	if coder.Bring == nil || slices.Contains(a.conn.Box.SetUp, coder.Name) {
		return nil
	}
	setup, err := gatherSetup(ctx, a.conn.host, a.conn.Box, coder)
	if err != nil {
		return err
	}
	for _, dropped := range setup.Dropped {
		a.conn.host.Notice("Left at home: %s.", dropped)
	}
	for _, name := range setup.UnknownServers {
		a.conn.host.Notice("box.allowMcpServers names %q, but none of your agents has such an MCP server. To correct it, run `agentbox config edit`.", name)
	}
	if setup.HasAllowableServer {
		a.conn.host.Notice("To give new boxes an MCP server with its secrets, run `agentbox config set box.allowMcpServers '[NAME, ...]'`.")
	}
	if err := configure(ctx, a.conn.Client, guestapi.Configuration{Files: setup.Files}); err != nil {
		return err
	}
	return a.conn.update(ctx, func(box *store.Box) { box.SetUp = append(box.SetUp, coder.Name) })
}
