package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"agentbox/internal/network"
	"agentbox/provider"
	"agentbox/provider/internal/allowlist"
)

const policyKind = "networkpolicies.networking.k8s.io"

// networkPolicy blocks all ingress. It limits egress to public IPv4 addresses, DNS and the allowed endpoints.
func (c *cluster) networkPolicy(id string, blocked []netip.Prefix, allowed []netip.AddrPort) fields {
	egress := []fields{
		{"to": []fields{{"ipBlock": fields{"cidr": "0.0.0.0/0", "except": blocked}}}},
		// A policy applies to the pod behind the DNS Service, not to the Service's address.
		// OpenShift's pod listens on 5353.
		{"to": []fields{{"namespaceSelector": fields{}}}, "ports": tcpAndUDP(53)},
		{"to": []fields{{"namespaceSelector": fields{"matchLabels": fields{"kubernetes.io/metadata.name": "openshift-dns"}}}}, "ports": tcpAndUDP(5353)},
	}
	for _, endpoint := range allowed {
		address := netip.PrefixFrom(endpoint.Addr(), endpoint.Addr().BitLen())
		egress = append(egress, fields{"to": []fields{{"ipBlock": fields{"cidr": address}}}, "ports": tcpAndUDP(endpoint.Port())})
	}
	policy := c.manifest("NetworkPolicy", id, fields{
		"podSelector": fields{"matchLabels": fields{labelInstallation: c.config.Installation, labelBox: id}},
		"policyTypes": []string{"Ingress", "Egress"},
		"egress":      egress,
	})
	policy["apiVersion"] = "networking.k8s.io/v1"
	return policy
}

func tcpAndUDP(port uint16) []fields {
	return []fields{{"protocol": "TCP", "port": port}, {"protocol": "UDP", "port": port}}
}

func isForbidden(err error) bool {
	return err != nil && strings.Contains(err.Error(), "Error from server (Forbidden)")
}

// createPolicy runs before the pod is created. It returns false, and warns the user, if their role forbids it.
func (c *cluster) createPolicy(ctx context.Context, id string) (bool, error) {
	err := c.kubectl.create(ctx, c.networkPolicy(id, network.BlockedIPv4(nil), nil))
	if isForbidden(err) {
		fmt.Fprintf(c.config.Progress, "You may not create a NetworkPolicy in the namespace %s, so this box reaches all that its pods can, as with --network lan.\n"+
			"Ask for the verbs create, get, list, update and delete on networkpolicies.\n", c.kubectl.place.namespace)
		return false, nil
	}
	return err == nil, err
}

// updatePolicy replaces the policy to match the record, and then stores the record.
func (c *cluster) updatePolicy(ctx context.Context, id string, record allowlist.Record, endpoints []netip.AddrPort) error {
	policy := c.networkPolicy(id, record.Blocked, slices.Concat(record.Resolvers, endpoints))
	if err := c.kubectl.send(ctx, "replace", policy); err != nil {
		return fmt.Errorf("update the NetworkPolicy %s: %w", objectName(id), err)
	}
	return allowlist.Write(c.config, id, record)
}

// removePolicy runs after the pod is deleted. A role that may not list policies has created none.
func (c *cluster) removePolicy(ctx context.Context, id string) error {
	record, readErr := allowlist.Read(c.config, id)
	err := c.kubectl.delete(ctx, policyKind, id)
	if isForbidden(err) && record.Firewall == provider.NoFirewall {
		err = nil
	}
	if err := errors.Join(readErr, err); err != nil {
		return err
	}
	return allowlist.Remove(c.config, id)
}

func (c *cluster) Firewall(id string) (provider.Firewall, error) {
	record, err := allowlist.Read(c.config, id)
	return record.Firewall, err
}

func (c *cluster) SetEndpoints(ctx context.Context, id string, endpoints []string) error {
	record, err := allowlist.Read(c.config, id)
	if err != nil {
		return err
	}
	if record.Firewall == provider.NoFirewall {
		return fmt.Errorf("the pod %s has no NetworkPolicy", objectName(id))
	}
	record.Endpoints = endpoints
	allowed, err := allowlist.Resolve(ctx, c.config, endpoints)
	if err != nil {
		return err
	}
	return c.updatePolicy(ctx, id, record, allowed)
}
