package kubernetes

import (
	"context"
	_ "embed"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"agentbox/internal/network"
	"agentbox/provider"
	"agentbox/provider/internal/allowlist"
)

//go:embed probe.sh
var probeScript string

// A cluster takes a moment to apply a new policy, and does not say when it has.
const probeAttempts = 3

// checkPolicy tests, from the pod's init container, whether the cluster enforces the policy. It also adds the
// endpoints to the policy, and the pod's resolvers and node, which were not known before.
func (c *cluster) checkPolicy(ctx context.Context, spec provider.Spec, node string) error {
	var nodeNetworks []netip.Prefix
	if ip, err := netip.ParseAddr(node); err == nil {
		nodeNetworks = append(nodeNetworks, netip.PrefixFrom(ip, ip.BitLen()))
	}
	record := allowlist.Record{Firewall: provider.FirewallEnforced, Endpoints: spec.Endpoints, Blocked: network.BlockedIPv4(nodeNetworks)}
	allowed, err := allowlist.Resolve(ctx, c.config, spec.Endpoints)
	if err != nil {
		return err
	}
	var reached []string
	for attempt := range probeAttempts {
		output, err := c.kubectl.run(ctx, nil, "exec", objectName(spec.ID), "--container", setupContainer, "--", "bash", "-c", probeScript, node)
		if err != nil {
			return fmt.Errorf("check the NetworkPolicy %s: %w", objectName(spec.ID), err)
		}
		if attempt == 0 {
			record.Resolvers = network.Resolvers(string(output))
			if err := c.updatePolicy(ctx, spec.ID, record, allowed); err != nil {
				return err
			}
		}
		reached = forbiddenIn(string(output), nodeNetworks, allowed)
		if len(reached) == 0 {
			return nil
		}
		time.Sleep(c.probeInterval)
	}
	fmt.Fprintf(c.config.Progress, "The cluster ignores this box's NetworkPolicy, wholly or for its own nodes: the pod reached %s.\n"+
		"Treat it as a box with --network lan. A network plugin that enforces policies keeps a box to the public internet.\n", strings.Join(reached, " and "))
	record.Firewall = provider.FirewallIgnored
	return allowlist.Write(c.config, spec.ID, record)
}

// forbiddenIn lists what the probe reached and the policy does not allow.
func forbiddenIn(output string, nodeNetworks []netip.Prefix, allowed []netip.AddrPort) []string {
	var reached []string
	for line := range strings.Lines(output) {
		words := strings.Fields(line)
		if len(words) != 3 || words[0] != "reached" {
			continue
		}
		target, err := netip.ParseAddrPort(net.JoinHostPort(words[1], words[2]))
		if err != nil || slices.Contains(allowed, target) {
			continue
		}
		if target.Addr().Is6() || !network.Public.Includes(target.Addr(), nodeNetworks) {
			reached = append(reached, netip.AddrPortFrom(target.Addr().WithZone(""), target.Port()).String())
		}
	}
	return reached
}
