package kubernetes

import (
	"context"
	"encoding/json"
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

// networkPolicy lets nothing connect to the pod, and the pod to nothing but public IPv4 addresses, DNS and what is allowed.
func (c *cluster) networkPolicy(id string, blocked []netip.Prefix, allowed []netip.AddrPort) fields {
	egress := []fields{
		{"to": []fields{{"ipBlock": fields{"cidr": "0.0.0.0/0", "except": blocked}}}},
		// A cluster judges the pod behind its DNS Service, and not that Service's address. OpenShift's listens on 5353.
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

// createPolicy comes before the pod. It reports false, and tells the user, if their role does not allow it.
func (c *cluster) createPolicy(ctx context.Context, id string) (bool, error) {
	policy, err := json.Marshal(c.networkPolicy(id, network.BlockedIPv4(nil), nil))
	if err != nil {
		return false, err
	}
	err = c.submit(ctx, policy)
	if isForbidden(err) {
		fmt.Fprintf(c.config.Progress, "You may not create a NetworkPolicy in the namespace %s, so this box reaches all that its pods can, as with --network lan.\n"+
			"Ask for the verbs create, get, list, update and delete on networkpolicies.\n", c.place.namespace)
		return false, nil
	}
	return err == nil, err
}

// updatePolicy makes the policy say what the record does, and then keeps the record.
func (c *cluster) updatePolicy(ctx context.Context, id string, record allowlist.Record, endpoints []netip.AddrPort) error {
	policy, err := json.Marshal(c.networkPolicy(id, record.Blocked, slices.Concat(record.Resolvers, endpoints)))
	if err != nil {
		return err
	}
	if _, err := c.kubectl(ctx, policy, "replace", "--validate=false", "--filename=-"); err != nil {
		return fmt.Errorf("update the NetworkPolicy %s: %w", objectName(id), err)
	}
	return allowlist.Write(c.config, id, record)
}

// removePolicy comes after the pod has gone. A role that may not list policies has made none.
func (c *cluster) removePolicy(ctx context.Context, id string) error {
	record, readErr := allowlist.Read(c.config, id)
	err := c.remove(ctx, policyKind, id)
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
