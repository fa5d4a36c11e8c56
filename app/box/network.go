package box

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"

	"agentbox/internal/link"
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
	_, hasFirewall := c.provider.(provider.Firewaller)
	if c.Machine.Engine && hasFirewall && policy.IsOpen() && policy.Mode != network.LAN {
		policy.Mode = network.LAN
		c.host.Notice("--docker implies --network lan: a privileged box could remove its firewall, so it reaches your LAN, other containers and the host.")
	}
	if policy.IsOpen() && !traits.Offline && !hasFirewall {
		if len(c.Network.Endpoints) > 0 {
			return fmt.Errorf("--allow-endpoint does nothing for an open box on %s, which is not on your network\n"+
				"Leave it out, or choose another --provider", c.box.Provider)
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
	c.box.Network = policy
	c.Machine.NoRoute = !policy.IsOpen()
	explainLoopback(c.host, c.box, c.Network.Endpoints)
	if c.For == nil {
		return nil
	}
	return c.For.checkRoute(policy, func(endpoint string) string { return "pass --allow-endpoint " + endpoint })
}

// inheritedNetwork is the policy before the endpoints of the command line: that of the box that it is like, or the settings'.
func (c *creation) inheritedNetwork() (network.Policy, error) {
	if c.like != nil && c.Network.Mode == "" {
		policy := c.like.Network
		if c.like.Engine && policy.Mode == network.LAN {
			// The engine implied it, and does so again if this box has one.
			policy.Mode = network.Open
		}
		return policy, nil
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
	access := r.Agent.Reach(r.Accounts, os.Getenv, true)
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

func (a Agent) checkRoute(run Run) error {
	return run.checkRoute(a.conn.Box.Network, func(endpoint string) string { return "run `" + network.AllowCommand(a.conn.Box.Name, endpoint) + "`" })
}

// AllowEndpoints lets a box reach more, from its next connection on. The box need not be awake.
func AllowEndpoints(ctx context.Context, h *Host, box store.Box, endpoints []network.Endpoint) error {
	if !box.Proxied() {
		current, unlock, err := h.Store.Hold(ctx, box.ID, store.Lifecycle)
		if err != nil {
			return err
		}
		defer unlock()
		if err := openFirewall(ctx, h, current, endpoints); err != nil {
			return err
		}
		explainLoopback(h, current, endpoints)
	}
	var tooMany error
	_, err := h.Store.Update(ctx, box.ID, func(box *store.Box) { tooMany = box.Network.Allow(endpoints...) })
	return errors.Join(err, tooMany)
}

// explainLoopback tells how a box with a route of its own reaches the host's loopback, if that is among the endpoints.
func explainLoopback(h *Host, box store.Box, endpoints []network.Endpoint) {
	if i := slices.IndexFunc(endpoints, network.Endpoint.IsLoopback); i >= 0 && !box.Proxied() {
		h.Notice("The box has a loopback of its own, and reaches the host's through the proxy: curl --proxy %s --noproxy '' http://%s", link.Gateway, endpoints[i])
	}
}
