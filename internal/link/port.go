package link

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"strconv"
)

// GatewayPort is the port of Gateway.
var GatewayPort = int(netip.MustParseAddrPort(Gateway).Port())

// ErrGatewayPort refuses to forward the gateway's port to the host, where any program could call it.
var ErrGatewayPort = fmt.Errorf("port %d gives the box access to your model key and git remotes, so it cannot be forwarded", GatewayPort)

// DialPort connects to a port on the box's loopback. If nothing listens there, the error is an
// *ssh.OpenChannelError.
func (c *Client) DialPort(ctx context.Context, port int) (net.Conn, error) {
	if port == GatewayPort {
		return nil, ErrGatewayPort
	}
	return c.DialContext(ctx, "tcp", net.JoinHostPort("localhost", strconv.Itoa(port)))
}
