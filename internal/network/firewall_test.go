package network

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"agentbox/e2e/rig/want"
)

func TestAFirewallBlocksWhatTheProxyRefuses(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	address := func() netip.Addr {
		first := []byte{0, 10, 100, 127, 168, 169, 172, 192, 198, 203, 224, 255}[random.IntN(12)]
		return netip.AddrFrom4([4]byte{first, byte(random.IntN(256)), byte(random.IntN(2)), byte(random.IntN(256))})
	}
	for range 200 {
		var own []netip.Prefix
		for range random.IntN(6) {
			own = append(own, netip.PrefixFrom(address(), 8+random.IntN(25)).Masked())
		}
		blocked := BlockedIPv4(own)
		if again := BlockedIPv4(slices.Concat(blocked, own)); !slices.Equal(again, blocked) {
			t.Fatalf("%v became %v", blocked, again)
		}
		for _, ip := range []netip.Addr{cloudServices[0], cloudServices[1], address(), address(), address(), address()} {
			if contains(blocked, ip) == Public.Includes(ip, own) {
				t.Fatalf("with %v, the firewall and the proxy differ on %s", own, ip)
			}
		}
	}
}

func TestAHostsNetworksAreItsAddressesAndTheirSubnets(t *testing.T) {
	const trie = `Main:
  +-- 0.0.0.0/0 3 0 5
     |-- 0.0.0.0
        /0 universe UNICAST
     |-- 11.0.0.0
        /8 link UNICAST
     |-- 128.0.0.0
        /1 link UNICAST
     +-- 203.0.113.0/24 2 0 2
        |-- 203.0.113.0
           /24 link UNICAST
        |-- 203.0.113.7
           /32 host LOCAL
        |-- 203.0.113.255
           /32 link BROADCAST
`
	want.Equal(t, fmt.Sprint(NetworksInRoutes(trie)), "[203.0.113.0/24 203.0.113.7/32]")
}

func TestResolversAreReadAsUsersSaveThem(t *testing.T) {
	const conf = "# nameserver 10.0.0.1\r\nsearch example.com\r\n\r\nnameserver\t10.0.0.2 # first\r\nnameserver fe80::1%eth0\nnameserver\nnameserver some"
	want.Equal(t, fmt.Sprint(Resolvers(conf)), "[10.0.0.2:53 [fe80::1]:53]")
}

func TestOnlyAnAddressOpensALinkLocalOne(t *testing.T) {
	lookup := func(_ context.Context, _, host string) ([]netip.Addr, error) {
		ip, err := netip.ParseAddr(map[string]string{"db.test": "::ffff:10.0.0.5", "meta.test": "169.254.169.254", "*.db.test": "10.0.0.6"}[host])
		if err != nil {
			return nil, err
		}
		return []netip.Addr{ip}, nil
	}
	endpoints, err := ParseEndpoints(strings.Fields("db.test meta.test gone.test *.db.test localhost:80 169.254.0.1:81"))
	want.OK(t, err)
	open, unresolved := Resolve(t.Context(), lookup, endpoints)
	want.Equal(t, fmt.Sprint(open), "[10.0.0.5:80 10.0.0.5:443 169.254.0.1:81]")
	want.Equal(t, fmt.Sprint(unresolved), "[meta.test gone.test]")
}

func TestTheLANIsReachedThroughTheProxyToo(t *testing.T) {
	endpoints, err := ParseEndpoints([]string{"*.db.test", "main.db.test:80", "else.test:80"})
	want.OK(t, err)
	policy := Policy{LAN, endpoints[:1]}
	want.Equal(t, policy.Reach(endpoints[1]), Nearby)
	want.Equal(t, policy.Reach(endpoints[2]), Nearby)
}
