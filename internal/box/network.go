package box

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"

	"agentbox/internal/network"
	"agentbox/internal/store"
	"agentbox/provider"
)

// chooseNetwork settles what the box may reach, and refuses what its provider could not enforce.
func (c *creation) chooseNetwork() error {
	policy, err := c.inheritedNetwork()
	if err != nil {
		return err
	}
	traits := c.provider.Traits()
	if policy.IsOpen() && !traits.Offline {
		if len(c.Network.Endpoints) > 0 {
			return fmt.Errorf("--allow-endpoint does nothing for an open box on %s, which has a route of its own\n"+
				"Add --network restricted or --network none", c.box.Provider)
		}
		policy.Endpoints = nil
	}
	if err := policy.Allow(c.Network.Endpoints...); err != nil {
		return err
	}
	switch {
	case policy.IsOpen():
	case !traits.Isolates:
		return fmt.Errorf("the network %s is %w by %s, which cannot take a box's route away\nChoose another --provider, or pass --network open",
			policy.Mode, provider.ErrUnsupported, c.box.Provider)
	case c.Machine.Engine:
		return fmt.Errorf("the network %s is %w with --docker: a privileged box could give itself a route\nDo without the engine, or pass --network open",
			policy.Mode, provider.ErrUnsupported)
	}
	c.box.Network, c.Machine.NoRoute = policy, !policy.IsOpen()
	if c.For == nil {
		return nil
	}
	return c.For.checkRoute(policy, func(endpoint string) string { return "pass --allow-endpoint " + endpoint })
}

// inheritedNetwork is the policy before the endpoints of the command line: that of the box that it is like, or the settings'.
func (c *creation) inheritedNetwork() (network.Policy, error) {
	if c.like != nil && c.Network.Mode == "" {
		return c.like.Network, nil
	}
	policy := network.Policy{Mode: cmp.Or(c.Network.Mode, network.Mode(c.Project.Settings.Network))}
	if c.Unattended && c.Network.Mode == "" && policy.IsOpen() {
		policy.Mode = network.Restricted
	}
	endpoints, err := network.ParseEndpoints(c.Project.Settings.AllowEndpoints)
	if err != nil {
		return policy, fmt.Errorf("the setting box.allowEndpoints: %w", err)
	}
	err = policy.Allow(endpoints...)
	return policy, err
}

// checkRoute refuses an agent that is to call its API itself, from a box that may reach none of them.
func (r Run) checkRoute(policy network.Policy, howToAllow func(endpoint string) string) (refusal error) {
	if !r.DirectModel || policy.IsOpen() {
		return nil
	}
	access, _ := r.Agent.Access(os.Getenv, true) // Check reports a missing credential.
	for _, api := range r.Agent.APIs {
		if access[api.Name].BaseURL == "" {
			continue
		}
		base, err := url.Parse(access[api.Name].BaseURL)
		if err != nil {
			return fmt.Errorf("read the base URL of %s: %w", api.Name, errors.Unwrap(err))
		}
		target, err := network.ParseTarget(base.Scheme, base.Host)
		if err != nil {
			return fmt.Errorf("read the base URL of %s: %w", api.Name, err)
		}
		if target.IsLoopback() || policy.Reach(target) != network.Nowhere {
			return nil
		}
		refusal = cmp.Or(refusal, fmt.Errorf("with --model-credentials box the agent calls %s itself, which the network %s does not allow\n"+
			"Leave the flag out, or %s", target, policy.Mode, howToAllow(target.String())))
	}
	return refusal
}

func (c *Connection) checkRoute(run Run) error {
	return run.checkRoute(c.Box.Network, func(endpoint string) string { return "run `" + network.AllowCommand(c.Box.Name, endpoint) + "`" })
}

// AllowEndpoints lets a box reach more, from its next connection on. The box need not be awake.
func (h *Host) AllowEndpoints(ctx context.Context, box store.Box, endpoints []network.Endpoint) error {
	if !box.Proxied() {
		return fmt.Errorf("box %s is open and has a route of its own, so there is nothing to allow\n"+
			"`agentbox create --network restricted` makes one that is held to a list", box.Name)
	}
	var tooMany error
	_, err := h.Store.Update(ctx, box.ID, func(box *store.Box) { tooMany = box.Network.Allow(endpoints...) })
	return errors.Join(err, tooMany)
}
