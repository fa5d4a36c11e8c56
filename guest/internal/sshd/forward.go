package sshd

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"strconv"
	"time"

	"golang.org/x/crypto/ssh"

	"agentbox/guest/internal/socket"
	"agentbox/internal/link"
	"agentbox/internal/loopback"
)

const (
	connectTimeout = 20 * time.Second
	// maxListeners limits the number of ports that one SSH connection listens on.
	maxListeners = 64
)

// tcpipChannel and tcpipForward are laid out as in RFC 4254.
type tcpipChannel struct {
	Host       string
	Port       uint32
	Origin     string
	OriginPort uint32
}

type tcpipForward struct {
	Host string
	Port uint32
}

// serveDirect serves a local port forward: it connects the channel to an address, from inside the box.
func serveDirect(ctx context.Context, request ssh.NewChannel) {
	var target tcpipChannel
	var conn net.Conn
	err := ssh.Unmarshal(request.ExtraData(), &target)
	if err == nil {
		conn, err = dialTarget(ctx, target.Host, int(target.Port))
	}
	if err != nil {
		_ = request.Reject(ssh.ConnectionFailed, err.Error())
		return
	}
	channel, requests, err := request.Accept()
	if err != nil {
		_ = conn.Close()
		return
	}
	spliceChannel(conn, channel, requests)
}

// dialTarget refuses the gateway under any name, because editors forward every port that they see.
func dialTarget(ctx context.Context, host string, port int) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	var conn net.Conn
	var err error
	if host == "localhost" {
		conn, err = loopback.Dial(ctx, port)
	} else {
		conn, err = new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(host, strconv.Itoa(port)))
	}
	if err == nil && conn.RemoteAddr().String() == link.Gateway {
		return nil, errors.Join(link.ErrGatewayPort, conn.Close())
	}
	return conn, err
}

// spliceChannel copies between conn and channel. Once the client has closed the channel, reads from conn time out.
func spliceChannel(conn net.Conn, channel ssh.Channel, requests <-chan *ssh.Request) {
	go func() {
		ssh.DiscardRequests(requests)
		_ = conn.SetReadDeadline(time.Now().Add(connectTimeout))
	}()
	link.Splice(conn, channel)
}

// reverseForwards are the ports in the box that forward to one SSH client. They listen on loopback, whatever address
// the client asks for.
type reverseForwards struct {
	client    ssh.Conn
	listeners map[tcpipForward]io.Closer
}

// serveReverse answers a connection's global requests, and frees its ports when it ends.
func serveReverse(ctx context.Context, client ssh.Conn, requests <-chan *ssh.Request) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	forwards := reverseForwards{client: client, listeners: map[tcpipForward]io.Closer{}}
	for request := range requests {
		reply, err := forwards.handle(ctx, request)
		_ = request.Reply(err == nil, reply)
	}
}

func (r reverseForwards) handle(ctx context.Context, request *ssh.Request) (reply []byte, err error) {
	var forward tcpipForward
	if err := ssh.Unmarshal(request.Payload, &forward); err != nil {
		return nil, err
	}
	switch listener := r.listeners[forward]; {
	case request.Type == "tcpip-forward" && len(r.listeners) < maxListeners:
		return r.listen(ctx, forward)
	case request.Type == "cancel-tcpip-forward" && listener != nil:
		delete(r.listeners, forward)
		return nil, listener.Close()
	}
	return nil, errors.ErrUnsupported
}

func (r reverseForwards) listen(ctx context.Context, forward tcpipForward) (reply []byte, err error) {
	listener, err := loopback.Listen(int(forward.Port))
	if err != nil {
		return nil, err
	}
	if forward.Port == 0 {
		forward.Port = uint32(listener.Port())
		reply = ssh.Marshal(struct{ Port uint32 }{Port: forward.Port})
	}
	r.listeners[forward] = listener
	go func() {
		// This returns when the listener is closed.
		_ = socket.Serve(ctx, listener, func(_ context.Context, conn net.Conn) { r.openChannel(forward, conn) })
	}()
	return reply, nil
}

func (r reverseForwards) openChannel(forward tcpipForward, conn net.Conn) {
	defer conn.Close()
	origin, err := netip.ParseAddrPort(conn.RemoteAddr().String())
	if err != nil {
		return
	}
	opened := tcpipChannel{Host: forward.Host, Port: forward.Port, Origin: origin.Addr().String(), OriginPort: uint32(origin.Port())}
	// If the client refuses, conn is simply closed: TCP cannot carry a reason.
	if channel, requests, err := r.client.OpenChannel("forwarded-tcpip", ssh.Marshal(opened)); err == nil {
		spliceChannel(conn, channel, requests)
	}
}
