// Package loopback listens on and dials "localhost" without asking a resolver: a port there is
// 127.0.0.1, and ::1 too on a machine that has it.
package loopback

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"sync"
	"syscall"
)

// maxPort is the highest TCP port.
const maxPort = 65535

const (
	v4 = "127.0.0.1"
	v6 = "::1"
)

// ErrTaken means that another program listens on the port, at either address.
var ErrTaken = syscall.EADDRINUSE

// Dial connects to whichever address has a listener on port.
func Dial(ctx context.Context, port int) (net.Conn, error) {
	var dialer net.Dialer
	conn, err := dialer.DialContext(ctx, "tcp", address(v4, port))
	if err == nil {
		return conn, nil
	}
	if conn, err := dialer.DialContext(ctx, "tcp", address(v6, port)); err == nil {
		return conn, nil
	}
	// The IPv4 error is the one to report, since a machine may have no IPv6 at all.
	return nil, err
}

// Listener accepts the connections to one port, at both addresses.
type Listener struct {
	sockets []net.Listener
	results chan accepted
	closed  chan struct{}
	closing sync.Once
}

type accepted struct {
	conn net.Conn
	err  error
}

// Listen listens on port, or any free one for 0. A port that is taken at one address only is refused,
// because half of its clients would reach the other program.
func Listen(port int) (*Listener, error) {
	first, err := net.Listen("tcp", address(v4, port))
	if err != nil {
		return nil, err
	}
	l := &Listener{sockets: []net.Listener{first}, results: make(chan accepted), closed: make(chan struct{})}
	// Any other failure means that there is no IPv6 here.
	if second, err := net.Listen("tcp", address(v6, l.Port())); err == nil {
		l.sockets = append(l.sockets, second)
	} else if errors.Is(err, ErrTaken) {
		return nil, errors.Join(err, first.Close())
	}
	for _, socket := range l.sockets {
		go l.collect(socket)
	}
	return l, nil
}

func (l *Listener) collect(socket net.Listener) {
	for {
		conn, err := socket.Accept()
		select {
		case l.results <- accepted{conn: conn, err: err}:
		case <-l.closed:
			if err == nil {
				_ = conn.Close()
			}
			return
		}
	}
}

// Accept returns the next connection.
func (l *Listener) Accept() (net.Conn, error) {
	select {
	case next := <-l.results:
		return next.conn, next.err
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

// Close frees the port.
func (l *Listener) Close() (err error) {
	l.closing.Do(func() {
		close(l.closed)
		for _, socket := range l.sockets {
			err = errors.Join(err, socket.Close())
		}
	})
	return err
}

// Addr is the IPv4 address.
func (l *Listener) Addr() net.Addr { return l.sockets[0].Addr() }

// Port is the port that it listens on.
func (l *Listener) Port() int { return l.Addr().(*net.TCPAddr).Port }

// ParsePort reads a port's number.
func ParsePort(word string) (int, error) {
	port, err := strconv.ParseUint(word, 10, 16)
	if err != nil || port == 0 {
		return 0, fmt.Errorf("%q is not a port: use a number from 1 to %d", word, maxPort)
	}
	return int(port), nil
}

func address(host string, port int) string { return net.JoinHostPort(host, strconv.Itoa(port)) }
