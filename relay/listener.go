package relay

import (
	"net"
	"sync"
	"time"

	"agentbox/internal/link"
)

// streams accepts the streams that a box opens, and no more than fit in slots at a time.
type streams struct {
	*link.Link
	slots chan struct{}
}

func (s streams) Accept() (net.Conn, error) {
	select {
	case s.slots <- struct{}{}:
	case <-s.CloseChan():
		return nil, net.ErrClosed
	}
	conn, err := s.Link.Accept()
	if err != nil {
		return nil, err
	}
	return &stream{Conn: conn, release: sync.OnceFunc(func() { <-s.slots })}, nil
}

// stream gives a yamux stream the two kinds of close that a socket has.
type stream struct {
	net.Conn
	release func()
}

func (s *stream) CloseWrite() error { return s.Conn.Close() }

func (s *stream) Close() error {
	defer s.release()
	defer func() { _ = s.SetDeadline(time.Now()) }()
	return s.Conn.Close()
}
