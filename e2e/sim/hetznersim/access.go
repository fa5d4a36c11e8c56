package hetznersim

import (
	"net/http"
	"net/netip"
	"slices"

	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"
	"golang.org/x/crypto/ssh"
)

// accessAPI has the handlers for SSH keys and firewalls.
type accessAPI struct{ cloud *Cloud }

func (a accessAPI) createKey(r *http.Request) (any, *apiError) {
	var request schema.SSHKeyCreateRequest
	labels, failure := decode(r, &request, &request.Labels)
	if failure != nil {
		return nil, failure
	}
	if _, _, _, _, err := ssh.ParseAuthorizedKey([]byte(request.PublicKey)); err != nil {
		return nil, invalid("public_key", "is not a public key")
	}
	if slices.ContainsFunc(a.cloud.keys, func(k *schema.SSHKey) bool { return k.Name == request.Name || k.PublicKey == request.PublicKey }) {
		return nil, nameTaken
	}
	key := &schema.SSHKey{ID: a.cloud.newID(), Name: request.Name, PublicKey: request.PublicKey, Labels: labels}
	a.cloud.keys = append(a.cloud.keys, key)
	return object{"ssh_key": key}, nil
}

func (a accessAPI) listKeys(r *http.Request) (any, *apiError) {
	return page(r, "ssh_keys", a.cloud.keys, func(k *schema.SSHKey) bool { return selected(r, k.Labels) })
}

func (a accessAPI) deleteKey(r *http.Request) (any, *apiError) {
	i := slices.IndexFunc(a.cloud.keys, func(k *schema.SSHKey) bool { return pathHasID(r, k.ID) })
	if i < 0 {
		return nil, notFound
	}
	a.cloud.keys = slices.Delete(a.cloud.keys, i, i+1)
	return nil, nil
}

type firewall struct {
	schema.Firewall
	// stillAttached is true until one deletion has been refused, as Hetzner detaches a firewall
	// from a deleted server late.
	stillAttached bool
}

func (a accessAPI) createFirewall(r *http.Request) (any, *apiError) {
	var request schema.FirewallCreateRequest
	labels, failure := decode(r, &request, &request.Labels)
	if failure != nil {
		return nil, failure
	}
	if slices.ContainsFunc(a.cloud.firewalls, func(f *firewall) bool { return f.Name == request.Name }) {
		return nil, nameTaken
	}
	f := &firewall{Firewall: schema.Firewall{ID: a.cloud.newID(), Name: request.Name, Labels: labels}}
	for _, rule := range request.Rules {
		f.Rules = append(f.Rules, schema.FirewallRule(rule))
	}
	a.cloud.firewalls = append(a.cloud.firewalls, f)
	return object{"firewall": f, "actions": []object{}}, nil
}

func (a accessAPI) listFirewalls(r *http.Request) (any, *apiError) {
	return page(r, "firewalls", a.cloud.firewalls, func(f *firewall) bool { return selected(r, f.Labels) })
}

func (a accessAPI) deleteFirewall(r *http.Request) (any, *apiError) {
	i := slices.IndexFunc(a.cloud.firewalls, func(f *firewall) bool { return pathHasID(r, f.ID) })
	if i < 0 {
		return nil, notFound
	}
	if f := a.cloud.firewalls[i]; f.stillAttached || slices.ContainsFunc(a.cloud.servers, func(s *server) bool { return slices.Contains(s.firewalls, f) }) {
		f.stillAttached = false
		return nil, &apiError{status: http.StatusUnprocessableEntity, code: "resource_in_use"}
	}
	a.cloud.firewalls = slices.Delete(a.cloud.firewalls, i, i+1)
	return nil, nil
}

func (f *firewall) allowsSSH(from netip.Addr) bool {
	return slices.ContainsFunc(f.Rules, func(rule schema.FirewallRule) bool {
		return rule.Direction == "in" && rule.Protocol == "tcp" && rule.Port != nil && *rule.Port == "22" &&
			slices.ContainsFunc(rule.SourceIPs, func(source string) bool {
				prefix, err := netip.ParsePrefix(source)
				return err == nil && prefix.Contains(from)
			})
	})
}
