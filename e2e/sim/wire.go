package sim

import (
	"bytes"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// Wire is the network between a user and their machines. The zero value is ready for use, and has no delay.
type Wire struct {
	roundTrip, carried atomic.Int64
	// open has the *wireConn that are not closed.
	open  sync.Map
	stall atomic.Pointer[stall]
}

// stall blocks the bytes from a count on, until over is closed.
type stall struct {
	from int64
	over chan struct{}
}

// SetRoundTrip delays all later bytes by half of d, each way.
func (w *Wire) SetRoundTrip(d time.Duration) { w.roundTrip.Store(int64(d)) }

// Carried counts the bytes that have passed, both ways.
func (w *Wire) Carried() int64 { return w.carried.Load() }

// StallAt blocks all bytes once Carried has reached total, until resume is called.
func (w *Wire) StallAt(total int64) (resume func()) {
	s := &stall{from: total, over: make(chan struct{})}
	w.stall.Store(s)
	return sync.OnceFunc(func() { close(s.over) })
}

// Cut closes every open connection, and drops the bytes in flight.
func (w *Wire) Cut() {
	for conn := range w.open.Range {
		_ = conn.(*wireConn).client.Close()
	}
}

// Listen puts the wire in front of a listener.
func (w *Wire) Listen(listener net.Listener) net.Listener {
	return wireListener{Listener: listener, wire: w}
}

type wireListener struct {
	net.Listener
	wire *Wire
}

// wireConn is the server's end. The wire forwards bytes between it and client.
type wireConn struct {
	net.Conn
	client net.Conn
}

func (c *wireConn) LocalAddr() net.Addr  { return c.client.LocalAddr() }
func (c *wireConn) RemoteAddr() net.Addr { return c.client.RemoteAddr() }

func (l wireListener) Accept() (net.Conn, error) {
	client, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	server, inner := net.Pipe()
	conn := &wireConn{Conn: server, client: client}
	l.wire.open.Store(conn, nil)
	go l.wire.forward(inner, client)
	go func() {
		l.wire.forward(client, inner)
		l.wire.open.Delete(conn)
	}()
	return conn, nil
}

type packet struct {
	data []byte
	due  time.Time
}

// forward adds latency without limiting throughput, and passes on the end of the stream.
func (w *Wire) forward(to io.WriteCloser, from io.ReadCloser) {
	inFlight := make(chan packet, 1024)
	go func() {
		defer close(inFlight)
		buffer := make([]byte, 64<<10)
		for {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			carried := w.carried.Add(int64(n))
			if s := w.stall.Load(); s != nil && carried >= s.from {
				<-s.over
			}
			inFlight <- packet{data: bytes.Clone(buffer[:n]), due: time.Now().Add(time.Duration(w.roundTrip.Load() / 2))}
		}
	}()
	defer to.Close()
	for p := range inFlight {
		time.Sleep(time.Until(p.due))
		if _, err := to.Write(p.data); err != nil {
			_ = from.Close()
		}
	}
}
