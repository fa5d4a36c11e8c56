package network

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// maxEndpoints is how many endpoints one box can be allowed.
const maxEndpoints = 256

// Mode is what a box may reach before the user has named anything.
type Mode string

// The modes. The empty one is Open.
const (
	Open       Mode = "open"
	LAN        Mode = "lan"
	Restricted Mode = "restricted"
	None       Mode = "none"
)

// Modes lists their names.
func Modes() []string { return []string{string(Open), string(LAN), string(Restricted), string(None)} }

// registries are the hosts that a restricted box starts with.
var registries = []string{
	"registry.npmjs.org", "registry.yarnpkg.com", "repo.yarnpkg.com",
	"pypi.org", "files.pythonhosted.org",
	"proxy.golang.org", "sum.golang.org",
	"crates.io", "index.crates.io", "static.crates.io",
	"rubygems.org", "index.rubygems.org",
	"repo.maven.apache.org", "repo1.maven.org",
	"deb.debian.org", "security.debian.org",
	"archive.ubuntu.com", "security.ubuntu.com", "ports.ubuntu.com",
	"dl-cdn.alpinelinux.org",
}

// Policy is what one box may reach. The zero value is open.
type Policy struct {
	Mode      Mode       `json:"mode"`
	Endpoints []Endpoint `json:"endpoints"`
}

// IsOpen reports whether the box may reach all of the internet. It is false for a mode that this build does not know.
func (p Policy) IsOpen() bool { return cmp.Or(p.Mode, Open) == Open || p.Mode == LAN }

// Allow adds the endpoints that are new, or none if there would be too many.
func (p *Policy) Allow(endpoints ...Endpoint) error {
	all := slices.Clone(p.Endpoints)
	for _, e := range endpoints {
		if !slices.Contains(all, e) {
			all = append(all, e)
		}
		if len(all) > maxEndpoints {
			return fmt.Errorf("a box can be allowed at most %d endpoints\nOne such as *.example.com stands for many", maxEndpoints)
		}
	}
	p.Endpoints = all
	return nil
}

// Reach is which addresses a target may turn out to have. Each includes those before it.
type Reach int

const (
	// Nowhere is for a target that must not even be resolved.
	Nowhere Reach = iota
	// Public is for a target that only the mode or a wildcard allows.
	Public
	// Nearby is for a target of a box on the LAN. It adds the private addresses, but not the host's loopback.
	Nearby
	// Private is for a name that the user gave. Whoever owns a name chooses its address, so this
	// excludes the link-local ones, where clouds serve the host's credentials.
	Private
	// Anywhere is for an address that the user gave.
	Anywhere
)

// Reach decides by the name of a target, without resolving it.
func (p Policy) Reach(target Endpoint) Reach {
	reach := Nowhere
	coversTarget := func(host string) bool { return Endpoint{host: host}.covers(target) }
	if p.IsOpen() || p.Mode == Restricted && slices.ContainsFunc(registries, coversTarget) {
		reach = Public
	}
	if p.Mode == LAN {
		reach = Nearby
	}
	for _, e := range p.Endpoints {
		switch {
		case !e.covers(target):
		case e.isAddress():
			return Anywhere
		case e.host == target.host:
			return Private
		default:
			reach = max(reach, Public)
		}
	}
	return reach
}

// AllowCommand is what the user would type to let a box reach an endpoint.
func AllowCommand(box, endpoint string) string {
	if strings.HasPrefix(endpoint, "[") {
		endpoint = "'" + endpoint + "'" // A shell would take it for a pattern.
	}
	return "agentbox network allow " + box + " " + endpoint
}
