package relay

import (
	"net"
	"sync"
	"time"

	"agentbox/internal/link"
)

// MaxStreams limits the streams that one box has open, and with them the memory that it can make the relay use.
const MaxStreams = 128

// streamListener accepts the streams that a box opens. It waits while all slots are taken.
type streamListener struct {
	*link.Link
	slots chan struct{}
}

func (s streamListener) Accept() (net.Conn, error) {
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

// stream gives a yamux stream the Close and CloseWrite of a socket. Yamux's own Close ends only the writing.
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
