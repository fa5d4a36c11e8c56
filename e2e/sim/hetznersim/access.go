package hetznersim

import (
	"net/http"
	"net/netip"
	"slices"

	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"
	"golang.org/x/crypto/ssh"
)

func (c *Cloud) createKey(r *http.Request) (any, *refusal) {
	var request schema.SSHKeyCreateRequest
	labels, refused := decode(r, &request, &request.Labels)
	if refused != nil {
		return nil, refused
	}
	if _, _, _, _, err := ssh.ParseAuthorizedKey([]byte(request.PublicKey)); err != nil {
		return nil, invalid("public_key", "is not a public key")
	}
	if slices.ContainsFunc(c.keys, func(k *schema.SSHKey) bool { return k.Name == request.Name || k.PublicKey == request.PublicKey }) {
		return nil, taken
	}
	key := &schema.SSHKey{ID: c.newID(), Name: request.Name, PublicKey: request.PublicKey, Labels: labels}
	c.keys = append(c.keys, key)
	return object{"ssh_key": key}, nil
}

func (c *Cloud) listKeys(r *http.Request) (any, *refusal) {
	return page(r, "ssh_keys", c.keys, func(k *schema.SSHKey) bool { return selected(r, k.Labels) })
}

func (c *Cloud) deleteKey(r *http.Request) (any, *refusal) {
	i := slices.IndexFunc(c.keys, func(k *schema.SSHKey) bool { return named(r, k.ID) })
	if i < 0 {
		return nil, notFound
	}
	c.keys = slices.Delete(c.keys, i, i+1)
	return nil, nil
}

type firewall struct {
	schema.Firewall
	// clinging is true until one deletion has been refused: a firewall comes off a deleted server late.
	clinging bool
}

func (c *Cloud) createFirewall(r *http.Request) (any, *refusal) {
	var request schema.FirewallCreateRequest
	labels, refused := decode(r, &request, &request.Labels)
	if refused != nil {
		return nil, refused
	}
	if slices.ContainsFunc(c.firewalls, func(f *firewall) bool { return f.Name == request.Name }) {
		return nil, taken
	}
	f := &firewall{Firewall: schema.Firewall{ID: c.newID(), Name: request.Name, Labels: labels}}
	for _, rule := range request.Rules {
		f.Rules = append(f.Rules, schema.FirewallRule(rule))
	}
	c.firewalls = append(c.firewalls, f)
	return object{"firewall": f, "actions": []object{}}, nil
}

func (c *Cloud) listFirewalls(r *http.Request) (any, *refusal) {
	return page(r, "firewalls", c.firewalls, func(f *firewall) bool { return selected(r, f.Labels) })
}

func (c *Cloud) deleteFirewall(r *http.Request) (any, *refusal) {
	i := slices.IndexFunc(c.firewalls, func(f *firewall) bool { return named(r, f.ID) })
	if i < 0 {
		return nil, notFound
	}
	if f := c.firewalls[i]; f.clinging || slices.ContainsFunc(c.servers, func(s *server) bool { return slices.Contains(s.firewalls, f) }) {
		f.clinging = false
		return nil, &refusal{status: http.StatusUnprocessableEntity, code: "resource_in_use"}
	}
	c.firewalls = slices.Delete(c.firewalls, i, i+1)
	return nil, nil
}

func (f *firewall) admitsSSH(from netip.Addr) bool {
	return slices.ContainsFunc(f.Rules, func(rule schema.FirewallRule) bool {
		return rule.Direction == "in" && rule.Protocol == "tcp" && rule.Port != nil && *rule.Port == "22" &&
			slices.ContainsFunc(rule.SourceIPs, func(source string) bool {
				prefix, err := netip.ParsePrefix(source)
				return err == nil && prefix.Contains(from)
			})
	})
}
