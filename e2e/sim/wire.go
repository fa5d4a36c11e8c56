package sim

import (
	"bytes"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// Wire is the distance between a user and their machines. The zero value is ready for use, and has no delay.
type Wire struct {
	roundTrip, carried atomic.Int64
	// open has the *distantConn that are not closed.
	open  sync.Map
	stall atomic.Pointer[stall]
}

// stall holds up the bytes from a count on, until over is closed.
type stall struct {
	from int64
	over chan struct{}
}

// SetRoundTrip delays all later bytes by half of d, each way.
func (w *Wire) SetRoundTrip(d time.Duration) { w.roundTrip.Store(int64(d)) }

// Carried counts the bytes that have passed, both ways.
func (w *Wire) Carried() int64 { return w.carried.Load() }

// StallAt holds up all bytes once Carried has reached total, until resume is called.
func (w *Wire) StallAt(total int64) (resume func()) {
	s := &stall{from: total, over: make(chan struct{})}
	w.stall.Store(s)
	return sync.OnceFunc(func() { close(s.over) })
}

// Cut closes every open connection, and loses the bytes that are under way.
func (w *Wire) Cut() {
	for conn := range w.open.Range {
		_ = conn.(*distantConn).far.Close()
	}
}

// Listen puts the wire in front of a listener.
func (w *Wire) Listen(listener net.Listener) net.Listener {
	return distantListener{Listener: listener, wire: w}
}

type distantListener struct {
	net.Listener
	wire *Wire
}

// distantConn is the server's end. The wire carries bytes between it and far, which is the client's.
type distantConn struct {
	net.Conn
	far net.Conn
}

func (c *distantConn) LocalAddr() net.Addr  { return c.far.LocalAddr() }
func (c *distantConn) RemoteAddr() net.Addr { return c.far.RemoteAddr() }

func (l distantListener) Accept() (net.Conn, error) {
	far, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	server, near := net.Pipe()
	conn := &distantConn{Conn: server, far: far}
	l.wire.open.Store(conn, nil)
	go l.wire.carry(near, far)
	go func() {
		l.wire.carry(far, near)
		l.wire.open.Delete(conn)
	}()
	return conn, nil
}

type packet struct {
	data []byte
	due  time.Time
}

// carry delays bytes without slowing them, and passes the end of the stream on.
func (w *Wire) carry(to io.WriteCloser, from io.ReadCloser) {
	underWay := make(chan packet, 1024)
	go func() {
		defer close(underWay)
		buffer := make([]byte, 64<<10)
		for {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			if carried, s := w.carried.Add(int64(n)), w.stall.Load(); s != nil && carried >= s.from {
				<-s.over
			}
			underWay <- packet{data: bytes.Clone(buffer[:n]), due: time.Now().Add(time.Duration(w.roundTrip.Load() / 2))}
		}
	}()
	defer to.Close()
	for p := range underWay {
		time.Sleep(time.Until(p.due))
		if _, err := to.Write(p.data); err != nil {
			_ = from.Close()
		}
	}
}
