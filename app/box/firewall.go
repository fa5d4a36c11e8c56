package box

import (
	"context"
	"fmt"

	"agentbox/internal/network"
	"agentbox/internal/store"
	"agentbox/provider"
)

// wantsFirewall reports whether a box has a route of its own, which should lead only to the public internet.
func wantsFirewall(box store.Box) bool {
	return !box.Proxied() && box.Network.Mode != network.LAN && !box.Engine
}

// withNetwork goes by the box's record, which may have changed while the box was queued.
func (c *creation) withNetwork(spec provider.Spec) provider.Spec {
	_, hasFirewall := c.provider.(provider.Firewaller)
	if c.box.Offline && hasFirewall {
		spec.NoRoute = true
	}
	if wantsFirewall(c.box) && hasFirewall {
		spec.PublicOnly = true
		spec.Endpoints = network.Strings(c.box.Network.Endpoints)
	}
	return spec
}

// networkInForce is the box's policy, except that an open box whose machine has no working firewall is on the LAN.
func (b Boxes) networkInForce(ctx context.Context, box store.Box) (network.Policy, error) {
	policy := box.Network
	if box.Proxied() || box.State == store.Queued || box.State == store.Creating {
		return policy, nil
	}
	p, err := b.host.Providers.ForBox(ctx, box)
	firewaller, ok := p.(provider.Firewaller)
	if err != nil || !ok {
		return policy, err
	}
	firewall, err := firewaller.Firewall(box.ID)
	if firewall != provider.FirewallEnforced {
		policy.Mode = network.LAN
	}
	return policy, err
}

// openFirewall adds endpoints to the firewall of the box's machine, if it has one. The caller holds the box's lifecycle lock.
func openFirewall(ctx context.Context, h *Host, box store.Box, endpoints []network.Endpoint) error {
	p, err := h.Providers.ForBox(ctx, box)
	if err != nil {
		return err
	}
	firewaller, ok := p.(provider.Firewaller)
	if !ok {
		return fmt.Errorf("box %s is on %s and not on your network, so there is nothing to allow", box.Name, box.Provider)
	}
	if err := box.Network.Allow(endpoints...); err != nil {
		return err
	}
	firewall, err := firewaller.Firewall(box.ID)
	if err != nil || firewall == provider.NoFirewall {
		return err
	}
	return firewaller.SetEndpoints(ctx, box.ID, network.Strings(box.Network.Endpoints))
}
