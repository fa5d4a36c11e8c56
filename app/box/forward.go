package box

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"agentbox/internal/link"
	"agentbox/internal/loopback"
	"agentbox/internal/text"
)

const (
	// MaxForwards bounds the ports of one command.
	MaxForwards = 64
	// maxForwarded bounds the connections open through one port, and with them the memory that a box can make the host use.
	maxForwarded     = 256
	acceptRetryDelay = 250 * time.Millisecond
)

// PortPair is a port on the host's loopback, and one on the box's.
type PortPair struct{ Host, Box int }

// ParsePortPair reads PORT or HOSTPORT:BOXPORT.
func ParsePortPair(word string) (pair PortPair, err error) {
	host, box, differ := strings.Cut(word, ":")
	if !differ {
		box = host
	} else if strings.Contains(box, ":") {
		return pair, fmt.Errorf("%q is not PORT or HOSTPORT:BOXPORT: both ends are always on loopback", word)
	}
	if pair.Host, err = loopback.ParsePort(host); err != nil {
		return pair, err
	}
	pair.Box, err = loopback.ParsePort(box)
	if pair.Box == link.GatewayPort {
		return pair, link.ErrGatewayPort
	}
	return pair, err
}

// Forwarding is a set of ports to forward over the link.
type Forwarding struct {
	Pairs []PortPair
	// Reverse listens in the box and connects on the host.
	Reverse bool
	// Ready is called once, when every port listens.
	Ready func()
}

// Forward forwards connections until ctx ends, which is no error. It reconnects when the relay is replaced,
// but does not wake a box or start a relay that the user has stopped.
func (c *Connection) Forward(ctx context.Context, f Forwarding) error {
	listeners, err := c.listen(f)
	if err != nil {
		return err
	}
	f.Ready()
	for err == nil {
		c.serveUntilLost(ctx, f, listeners)
		listeners, err = c.reconnectForward(ctx, f)
	}
	if errors.Is(err, context.Cause(ctx)) {
		return nil
	}
	return fmt.Errorf("forwarding ended: %w", err)
}

// listen listens on every port, or on none.
func (c *Connection) listen(f Forwarding) (listeners []net.Listener, err error) {
	listen := listenOnHost
	if f.Reverse {
		listen = c.listenInBox
	}
	for _, pair := range f.Pairs {
		listener, err := listen(pair)
		if err != nil {
			closeListeners(listeners)
			return nil, err
		}
		listeners = append(listeners, listener)
	}
	return listeners, nil
}

func listenOnHost(pair PortPair) (net.Listener, error) {
	listener, err := loopback.Listen(pair.Host)
	switch {
	case errors.Is(err, loopback.ErrTaken):
		return nil, fmt.Errorf("port %d is taken on this machine\nChoose another with `agentbox forward HOSTPORT:%d`", pair.Host, pair.Box)
	case errors.Is(err, os.ErrPermission):
		return nil, fmt.Errorf("only root may listen on port %d of this machine\nChoose one above 1023 with `agentbox forward HOSTPORT:%d`", pair.Host, pair.Box)
	case err != nil:
		return nil, err
	}
	return listener, nil
}

func (c *Connection) listenInBox(pair PortPair) (net.Listener, error) {
	listener, err := c.Client.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(pair.Box)))
	if errors.Is(err, io.EOF) {
		return nil, c.ExplainLoss()
	} else if err != nil {
		// SSH gives no reason for a refusal.
		reason := "is taken"
		if pair.Box < 1024 {
			reason = "is taken, or only for root,"
		}
		return nil, fmt.Errorf("port %d %s in box %s\nChoose another with `agentbox forward --reverse %d:BOXPORT`", pair.Box, reason, c.Box.Name, pair.Host)
	}
	return listener, nil
}

func closeListeners(listeners []net.Listener) {
	for _, listener := range listeners {
		_ = listener.Close() // For a port in the box, this fails only if the link is lost, which frees the port too.
	}
}

// serveUntilLost returns when the link or ctx has ended, with the client and the listeners closed.
func (c *Connection) serveUntilLost(ctx context.Context, f Forwarding, listeners []net.Listener) {
	client := c.Client
	defer context.AfterFunc(ctx, func() { _ = client.Close() })()
	var accepting sync.WaitGroup
	for i, pair := range f.Pairs {
		dial := client.DialPort
		port := pair.Box
		where := "in box " + c.Box.Name
		if f.Reverse {
			dial = loopback.Dial
			port = pair.Host
			where = "on this machine"
		}
		accepting.Go(func() {
			serveBounded(listeners[i], func(accepted net.Conn) {
				if !f.Reverse {
					// Other users of this computer must not reach the box.
					if err := loopback.CheckPeer(accepted.LocalAddr().String(), accepted.RemoteAddr().String()); err != nil {
						c.host.Notice("Refused a connection to %s: %v.", accepted.LocalAddr(), err)
						return
					}
				}
				if conn, err := dial(ctx, port); err == nil {
					link.Splice(accepted, conn)
				} else if ctx.Err() == nil {
					c.host.Notice("Nothing answers on port %d %s: %s", port, where, text.Line(err.Error()))
				}
			})
		})
	}
	_ = client.Wait() // The caller finds the reason in the box's record.
	_ = client.Close()
	closeListeners(listeners)
	accepting.Wait()
}

// serveBounded serves connections until the listener is closed, and drops those over the limit.
func serveBounded(listener net.Listener, serve func(net.Conn)) {
	slots := semaphore.NewWeighted(maxForwarded)
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) || errors.Is(err, io.EOF) {
			return
		} else if err != nil {
			// File descriptors have run out, or the link is closing. Both are temporary.
			time.Sleep(acceptRetryDelay)
			continue
		}
		if slots.TryAcquire(1) {
			go func() {
				defer slots.Release(1)
				defer conn.Close()
				serve(conn)
			}()
		} else {
			_ = conn.Close()
		}
	}
}
