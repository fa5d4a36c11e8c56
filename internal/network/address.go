package network

import (
	"net/netip"
	"slices"
)

// notPublic are the private and special-purpose ranges, among them those that carry an IPv4 address inside an IPv6 one.
var notPublic = []netip.Prefix{
	netip.MustParsePrefix("0.0.0.0/8"),
	netip.MustParsePrefix("10.0.0.0/8"),
	netip.MustParsePrefix("100.64.0.0/10"),
	netip.MustParsePrefix("127.0.0.0/8"),
	netip.MustParsePrefix("168.63.129.16/32"),
	netip.MustParsePrefix("169.254.0.0/16"),
	netip.MustParsePrefix("172.16.0.0/12"),
	netip.MustParsePrefix("192.0.0.0/24"),
	netip.MustParsePrefix("192.168.0.0/16"),
	netip.MustParsePrefix("198.18.0.0/15"),
	netip.MustParsePrefix("224.0.0.0/4"),
	netip.MustParsePrefix("240.0.0.0/4"),
	netip.MustParsePrefix("::/8"),
	netip.MustParsePrefix("2001::/32"),
	netip.MustParsePrefix("2002::/16"),
	netip.MustParsePrefix("fc00::/7"),
	netip.MustParsePrefix("fe80::/10"),
	netip.MustParsePrefix("fec0::/10"),
	netip.MustParsePrefix("ff00::/8"),
}

// nat64 is how a network with only IPv6 reaches IPv4 addresses.
var nat64 = netip.MustParsePrefix("64:ff9b::/96")

// cloudServices do the job of a link-local metadata address, on Azure, Alibaba Cloud and AWS.
var cloudServices = []netip.Addr{
	netip.MustParseAddr("168.63.129.16"),
	netip.MustParseAddr("100.100.100.200"),
	netip.MustParseAddr("fd00:ec2::254"),
}

// Includes reports whether ip may be dialled. own are the host's networks.
func (r Reach) Includes(ip netip.Addr, own []netip.Prefix) bool {
	ip = ip.Unmap().WithZone("")
	if bytes := ip.As16(); nat64.Contains(ip) {
		ip = netip.AddrFrom4([4]byte(bytes[12:]))
	}
	switch {
	case ip.IsLinkLocalUnicast() || slices.Contains(cloudServices, ip):
		return r >= Anywhere
	case ip.IsLoopback() || ip.IsUnspecified():
		return r >= Private
	case contains(notPublic, ip) || contains(own, ip):
		return r >= Nearby
	}
	return r >= Public
}

func contains(prefixes []netip.Prefix, ip netip.Addr) bool {
	return slices.ContainsFunc(prefixes, func(p netip.Prefix) bool { return p.Contains(ip) })
}

// BlockedIPv4 lists the IPv4 ranges that are not the public internet, given the host's networks. No two overlap.
func BlockedIPv4(own []netip.Prefix) []netip.Prefix {
	all := slices.Concat(notPublic, own)
	// A range sorts before those inside it.
	slices.SortFunc(all, netip.Prefix.Compare)
	var blocked []netip.Prefix
	for _, prefix := range all {
		if prefix.Addr().Is4() && !contains(blocked, prefix.Addr()) {
			blocked = append(blocked, prefix.Masked())
		}
	}
	return blocked
}
