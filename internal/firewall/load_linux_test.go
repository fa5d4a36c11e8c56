//go:build full

package firewall

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"strings"
	"testing"
	"time"

	"agentbox/e2e/rig"
	"agentbox/e2e/rig/want"
	"agentbox/internal/network"
)

// reached lists those of the targets that echo, by protocol.
func reached(t *testing.T, from rig.Namespace, targets ...string) string {
	var found []string
	want.OK(t, from.Do(func() error {
		for _, target := range targets {
			for _, protocol := range []string{"tcp", "udp"} {
				if echoes(protocol, target) {
					found = append(found, protocol+" "+target)
				}
			}
		}
		return nil
	}))
	return strings.Join(found, ", ")
}

func echoes(protocol, target string) bool {
	conn, err := net.DialTimeout(protocol, target, 3*time.Second)
	if err != nil {
		return false
	}
	defer conn.Close()
	if _, err := conn.Write([]byte{1}); err != nil || conn.SetDeadline(time.Now().Add(3*time.Second)) != nil {
		return false
	}
	_, err = conn.Read(make([]byte, 1))
	return err == nil
}

func TestIPv6IsBlockedButForWhatIsAllowed(t *testing.T) {
	box := rig.NewNamespace(t)
	outside := rig.NewNamespace(t)
	box.Connect(outside, "wire0")
	box.IP("address add 2001:db8::1/64 dev wire0 nodad")
	outside.IP("address add 2001:db8::2/64 dev wire0 nodad")
	const (
		first   = "[2001:db8::2]:7"
		second  = "[2001:db8::2]:8"
		own     = "[::1]:7"
		inbound = "[2001:db8::1]:7"
	)
	outside.Echo(first)
	outside.Echo(second)
	box.Echo(own)
	box.Echo(inbound)
	both := func(target string) string { return "tcp " + target + ", udp " + target }
	want.Equal(t, reached(t, box, second), both(second))
	want.Equal(t, reached(t, outside, inbound), both(inbound))

	// These are as many as 256 names can have.
	rules := Rules{Blocked: network.BlockedIPv4(nil), Allowed: []netip.AddrPort{netip.MustParseAddrPort(first)}}
	for port := range uint16(4096) {
		rules.Allowed = append(rules.Allowed, netip.AddrPortFrom(netip.MustParseAddr("2001:db8::3"), port))
	}
	want.OK(t, box.Do(func() error { return Load(rules) }))
	box.IP("neighbour flush all")
	want.Equal(t, reached(t, box, first, second, own), both(first)+", "+both(own))
	want.Equal(t, reached(t, outside, inbound), "")

	want.OK(t, box.Do(func() error { return Load(Rules{}) }))
	want.Equal(t, reached(t, box, first), "")
}

func TestAwaitReturnsOnlyWithTheRules(t *testing.T) {
	box := rig.NewNamespace(t)
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	want.Equal(t, errors.Is(box.Do(func() error { return Await(ended) }), context.Canceled), true)
	want.OK(t, box.Do(func() error { return errors.Join(Load(Rules{}), Await(ended)) }))
}
