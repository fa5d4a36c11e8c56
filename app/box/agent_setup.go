package box

import (
	"context"
	"os"
	"slices"

	"agentbox/internal/agent"
	"agentbox/internal/guestapi"
	"agentbox/internal/secretscan"
	"agentbox/internal/store"
	"agentbox/schema"
)

// agentSetups holds the user's set-up of agents, by name.
type agentSetups map[string]*agent.Setup

// prefetchSetup gathers an agent's set-up in the background. The channel is closed when it has finished.
// If gathering fails, uploadSetup retries and reports why.
func prefetchSetup(ctx context.Context, h *Host, box store.Box, a agent.Agent) <-chan agentSetups {
	done := make(chan agentSetups, 1)
	go func() {
		defer close(done)
		if a.CollectSetup == nil {
			return
		}
		if setup, err := gatherSetup(ctx, h, box, a); err == nil {
			done <- agentSetups{a.Name: setup}
		}
	}()
	return done
}

// firstAgent returns the agent that starts as soon as the box is made, or the zero Agent. A queued box has it in its record.
func (c *creation) firstAgent() agent.Agent {
	if c.For != nil {
		return c.For.Agent
	}
	if c.box.Agent != nil && c.saved == nil {
		if a, err := agent.Find(c.box.Agent.Name); err == nil {
			return a
		}
	}
	return agent.Agent{}
}

// gatherSetup reads the user's set-up of an agent on the host, without its secrets.
func gatherSetup(ctx context.Context, h *Host, box store.Box, a agent.Agent) (*agent.Setup, error) {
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

// uploadSetup sends the user's set-up of an agent to the box, the first time that the agent runs there.
func (a Agent) uploadSetup(ctx context.Context, program agent.Agent) (err error) {
	if program.CollectSetup == nil || slices.Contains(a.conn.Box.SetUp, program.Name) {
		return nil
	}
	setup := a.conn.prefetched[program.Name]
	if setup == nil {
		if setup, err = gatherSetup(ctx, a.conn.host, a.conn.Box, program); err != nil {
			return err
		}
	}
	for _, dropped := range setup.Dropped {
		a.conn.host.Notice("Left on the host: %s.", dropped)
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
	return a.conn.update(ctx, func(box *store.Box) { box.SetUp = append(box.SetUp, program.Name) })
}
