// Package firewall keeps a container's network namespace to the public internet.
//
// The host sends Rules to a helper container, which has joined the namespace with NET_ADMIN and calls Load.
// The box has neither NET_ADMIN nor NET_RAW, so not even its root can change the rules or send past them.
package firewall

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"os"
	"syscall"
	"time"

	"agentbox/internal/network"
	"agentbox/internal/wait"
)

// Rules say what a namespace may send. Nothing may connect to it.
type Rules struct {
	// Blocked are IPv4 ranges. All of IPv6 is blocked, since a LAN has global addresses there.
	Blocked []netip.Prefix `json:"blocked"`
	// Allowed are exceptions, for TCP and UDP.
	Allowed []netip.AddrPort `json:"allowed"`
}

// Request is what the host sends to the helper.
type Request struct {
	Rules
	// AllowResolvers adds those in resolv.conf. It is only for a box that has not yet had the chance to edit that.
	AllowResolvers bool `json:"allowResolvers"`
}

// StartEarly tells a container's first process, on its standard input, not to wait for the rules.
// A user would never type it into `docker attach`.
const StartEarly = "\x00start early\n"

// Survey is what a container sees of the network that it is on.
type Survey struct {
	Networks  []netip.Prefix   `json:"networks"`
	Resolvers []netip.AddrPort `json:"resolvers"`
}

// TakeSurvey describes this process's network.
func TakeSurvey() (Survey, error) {
	routes, routesErr := os.ReadFile("/proc/net/fib_trie")
	conf, confErr := os.ReadFile("/etc/resolv.conf")
	return Survey{Networks: network.NetworksInRoutes(string(routes)), Resolvers: network.Resolvers(string(conf))}, errors.Join(routesErr, confErr)
}

// The rules drop datagrams to the loopback address marker, but not to control. So a process with no privilege
// can test whether they are loaded. Unlike a marker file, that cannot be faked, and it ends with the namespace.
var (
	marker  = netip.MustParseAddrPort("127.77.87.1:9")
	control = netip.MustParseAddrPort("127.77.87.2:9")
)

// Await returns once this namespace has the rules.
func Await(ctx context.Context) error {
	conn, err := net.ListenUDP("udp4", nil)
	if err != nil {
		return err
	}
	defer conn.Close()
	for began := time.Now(); ; {
		_, markerErr := conn.WriteToUDPAddrPort(nil, marker)
		_, controlErr := conn.WriteToUDPAddrPort(nil, control)
		if errors.Is(markerErr, syscall.EPERM) && controlErr == nil {
			return nil
		}
		pause := 2 * time.Millisecond
		if time.Since(began) > 5*time.Second {
			pause = 100 * time.Millisecond
		}
		if err := wait.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}
