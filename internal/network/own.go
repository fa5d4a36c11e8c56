package network

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
)

// widestSubnet tells a subnet from the route by which a VPN takes much of the internet.
const widestSubnet = 8

// OwnNetworks lists the subnets of this machine's interfaces.
func OwnNetworks() ([]netip.Prefix, error) {
	addresses, err := net.InterfaceAddrs()
	if err != nil {
		return nil, fmt.Errorf("list the host's addresses: %w", err)
	}
	var own []netip.Prefix
	for _, address := range addresses {
		prefix, err := netip.ParsePrefix(address.String())
		if err != nil {
			continue
		}
		if prefix.Bits() < widestSubnet {
			prefix = netip.PrefixFrom(prefix.Addr(), prefix.Addr().BitLen())
		}
		own = append(own, prefix.Masked())
	}
	return own, nil
}

// NetworksInRoutes lists the IPv4 addresses and subnets of a Linux machine, given its /proc/net/fib_trie.
func NetworksInRoutes(trie string) []netip.Prefix {
	var local, onLink []netip.Prefix
	var address string
	for line := range strings.Lines(trie) {
		// A line such as "|-- 10.0.0.0" is followed by its routes, such as "/24 link UNICAST".
		words := strings.Fields(line)
		if len(words) == 2 && words[0] == "|--" {
			address = words[1]
		}
		if len(words) < 3 {
			continue
		}
		route, err := netip.ParsePrefix(address + words[0])
		switch {
		case err != nil || route.Bits() < widestSubnet:
		case words[2] == "LOCAL":
			local = append(local, route)
		case words[1] == "link" && words[2] == "UNICAST":
			onLink = append(onLink, route)
		}
	}
	subnets := slices.DeleteFunc(onLink, func(route netip.Prefix) bool { return !slices.ContainsFunc(local, route.Overlaps) })
	return append(subnets, local...)
}

// maxResolvers is more than any resolver library uses.
const maxResolvers = 8

// Resolvers lists the name servers in a resolv.conf.
func Resolvers(conf string) []netip.AddrPort {
	const dnsPort = 53
	var resolvers []netip.AddrPort
	for line := range strings.Lines(conf) {
		words := strings.Fields(line)
		if len(words) < 2 || words[0] != "nameserver" {
			continue
		}
		ip, err := netip.ParseAddr(words[1])
		if err == nil && len(resolvers) < maxResolvers {
			resolvers = append(resolvers, netip.AddrPortFrom(ip.Unmap().WithZone(""), dnsPort))
		}
	}
	return resolvers
}
