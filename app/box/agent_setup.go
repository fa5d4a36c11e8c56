package box

import (
	"context"
	"fmt"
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

// hostOf describes the folders on the host that a box's set-up comes from.
func hostOf(box store.Box) (host agent.Host, err error) {
	host.Project = box.Project
	if len(box.Repos) > 0 {
		host.MainCheckout = mainCheckout(box.Repos[0])
	}
	host.Home, err = os.UserHomeDir()
	return host, err
}

// setupHost adds to hostOf what a scan needs. saveCache stores the results of the scan, under cacheName.
func setupHost(h *Host, box store.Box, cacheName string) (host agent.Host, saveCache func(), err error) {
	if host, err = hostOf(box); err != nil {
		return host, nil, err
	}
	settings, err := schema.LoadSettings(h.Store.Path(), box.Project, nil)
	if err != nil {
		return host, nil, err
	}
	scanner := secretscan.New(h.Store.Path("cache", cacheName))
	host.Scanner = scanner
	host.AllowedServers = settings.AllowMCPServers
	host.Getenv = h.Providers.Environ(box.ID).Get
	// A cache that cannot be saved only makes the next launch slower.
	return host, func() { _ = scanner.Save() }, nil
}

// gatherSetup reads the user's set-up of an agent on the host, without its secrets.
func gatherSetup(ctx context.Context, h *Host, box store.Box, a agent.Agent) (*agent.Setup, error) {
	host, saveCache, err := setupHost(h, box, "secret-scan.json")
	if err != nil {
		return nil, err
	}
	defer saveCache()
	return a.GatherSetup(ctx, host)
}

// describeLeftOut returns the lines that tell the user what a box does not get of a set-up.
func describeLeftOut(setup *agent.Setup) (lines []string) {
	for _, dropped := range setup.Dropped {
		lines = append(lines, "Left on the host: "+dropped+".")
	}
	for _, name := range setup.UnknownServers {
		lines = append(lines, fmt.Sprintf("box.allowMcpServers names %q, but none of your agents has such an MCP server. "+
			"To correct it, run `agentbox config edit`.", name))
	}
	if setup.HasAllowableServer {
		lines = append(lines, "To give new boxes an MCP server with its secrets, run `agentbox config set box.allowMcpServers '[NAME, ...]'`.")
	}
	return lines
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
		// The box was made earlier, and the user may have added a rule since.
		project, err := gatherProjectSetup(ctx, a.conn.host, a.conn.Box, nil, nil)
		if err != nil {
			return err
		}
		if err := project.upload(ctx, a.conn, a.conn); err != nil {
			return err
		}
	}
	for _, line := range describeLeftOut(setup) {
		a.conn.host.Notice("%s", line)
	}
	if err := configure(ctx, a.conn.Client, guestapi.Configuration{Files: setup.Files}); err != nil {
		return err
	}
	return a.conn.update(ctx, func(box *store.Box) { box.SetUp = append(box.SetUp, program.Name) })
}
