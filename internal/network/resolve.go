package network

import (
	"context"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	lookupTimeout       = 3 * time.Second
	maxAddressesPerName = 8
)

// Lookup is net.Resolver.LookupNetIP.
type Lookup func(ctx context.Context, network, host string) ([]netip.Addr, error)

// Resolve gives the addresses that a firewall opens for the endpoints, and the names that have none.
// As in the proxy, a wildcard opens no private address, and no name opens a link-local one.
func Resolve(ctx context.Context, lookup Lookup, endpoints []Endpoint) (open []netip.AddrPort, unresolved []Endpoint) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	endpoints = slices.DeleteFunc(slices.Clone(endpoints), func(e Endpoint) bool { return e.IsLoopback() || strings.HasPrefix(e.host, "*") })
	found := make([][]netip.Addr, len(endpoints))
	var lookups sync.WaitGroup
	for i, e := range endpoints {
		lookups.Go(func() { found[i] = e.addresses(ctx, lookup) })
	}
	lookups.Wait()

	for i, e := range endpoints {
		if len(found[i]) == 0 {
			unresolved = append(unresolved, e)
		}
		for _, ip := range found[i] {
			for _, port := range e.ports() {
				open = append(open, netip.AddrPortFrom(ip.Unmap().WithZone(""), port))
			}
		}
	}
	return open, unresolved
}

func (e Endpoint) addresses(ctx context.Context, lookup Lookup) []netip.Addr {
	if ip, err := netip.ParseAddr(e.host); err == nil {
		return []netip.Addr{ip}
	}
	found, _ := lookup(ctx, "ip", e.host) // The caller reports a name with no address.
	found = slices.DeleteFunc(found, func(ip netip.Addr) bool { return !Nearby.Includes(ip, nil) })
	return found[:min(len(found), maxAddressesPerName)]
}

func (e Endpoint) ports() []uint16 {
	if e.port == 0 {
		return []uint16{httpPort, httpsPort}
	}
	return []uint16{e.port}
}

// Strings gives the endpoints as a user would write them.
func Strings(endpoints []Endpoint) []string {
	var names []string
	for _, e := range endpoints {
		names = append(names, e.String())
	}
	return names
}
