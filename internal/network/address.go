package network

import (
	"net"
	"net/netip"
	"slices"
)

// notPublic are the special-purpose ranges that netip has no name for, among them those that
// carry an IPv4 address inside an IPv6 one.
var notPublic = []netip.Prefix{
	netip.MustParsePrefix("0.0.0.0/8"),
	netip.MustParsePrefix("100.64.0.0/10"),
	netip.MustParsePrefix("192.0.0.0/24"),
	netip.MustParsePrefix("198.18.0.0/15"),
	netip.MustParsePrefix("240.0.0.0/4"),
	netip.MustParsePrefix("::/8"),
	netip.MustParsePrefix("2001::/32"),
	netip.MustParsePrefix("2002::/16"),
	netip.MustParsePrefix("fec0::/10"),
}

// nat64 is how a network with only IPv6 reaches IPv4 addresses.
var nat64 = netip.MustParsePrefix("64:ff9b::/96")

// cloudServices do the job of a link-local metadata address, on Azure, Alibaba Cloud and AWS.
var cloudServices = []netip.Addr{
	netip.MustParseAddr("168.63.129.16"),
	netip.MustParseAddr("100.100.100.200"),
	netip.MustParseAddr("fd00:ec2::254"),
}

// Includes reports whether ip may be dialled. own are the addresses of the host's interfaces.
func (r Reach) Includes(ip netip.Addr, own []net.Addr) bool {
	ip = ip.Unmap().WithZone("")
	if bytes := ip.As16(); nat64.Contains(ip) {
		ip = netip.AddrFrom4([4]byte(bytes[12:]))
	}
	isOwn := slices.ContainsFunc(own, func(a net.Addr) bool {
		network, ok := a.(*net.IPNet)
		return ok && network.IP.Equal(ip.AsSlice())
	})
	switch {
	case ip.IsLinkLocalUnicast() || slices.Contains(cloudServices, ip):
		return r >= Anywhere
	case isOwn || !ip.IsGlobalUnicast() || ip.IsPrivate() || slices.ContainsFunc(notPublic, func(p netip.Prefix) bool { return p.Contains(ip) }):
		return r >= Private
	}
	return r >= Public
}
