package resumable

import (
	"agentbox/internal/wait"
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"time"
)

const (
	// dialTimeout limits the opening of the first connection, and redialTimeout that of each later one.
	dialTimeout   = time.Minute
	redialTimeout = 20 * time.Second
	// closeTimeout is how long Close waits for the machine to end its side.
	closeTimeout = time.Second
)

// Machine is how the host connects to a Server.
type Machine struct {
	// Open connects and sends the request. The connection outlives ctx.
	Open func(context.Context, Request) (io.ReadWriteCloser, error)
	// Ended is called when Open has failed. It returns an error if the machine has stopped or restarted, which ends the
	// retries.
	Ended func(context.Context) error
}

// Dial starts a session. The stream outlives ctx, and any one connection.
func Dial(ctx context.Context, machine Machine) (io.ReadWriteCloser, error) {
	request := Request{Session: rand.Text()}
	first, err := machine.connect(ctx, request, dialTimeout)
	if err != nil {
		return nil, err
	}
	near, far := newPipe()
	s := newSession(context.WithoutCancel(ctx), far)
	go func() { s.end(machine.keepConnected(s, request, first)) }()
	return stream{ReadWriteCloser: near, session: s}, nil
}

// transport is a connection whose marker has been read.
type transport struct {
	io.WriteCloser
	frames       *bufio.Reader
	peerReceived uint64
}

func (m Machine) connect(ctx context.Context, request Request, timeout time.Duration) (transport, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("the box did not answer within %s", timeout))
	defer cancel()
	conn, err := m.Open(ctx, request)
	if err != nil {
		return transport{}, err
	}
	t := transport{WriteCloser: conn, frames: bufio.NewReaderSize(conn, 32<<10)}
	// Read in a goroutine: closing a dead connection may block, or may not unblock its reader.
	answered := make(chan error, 1)
	go func() {
		var err error
		t.peerReceived, err = awaitMarker(t.frames)
		answered <- err
	}()
	select {
	case err = <-answered:
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	if err != nil {
		go conn.Close()
		return transport{}, err
	}
	return t, nil
}

// keepConnected serves the session, and reconnects whenever a connection drops. It returns why it gave up.
func (m Machine) keepConnected(s *session, request Request, t transport) error {
	for {
		began := time.Now()
		dropped := s.attach(t.peerReceived).serve(t.frames, t)
		go t.Close()
		request.Received = s.detach()
		// Limit the rate of retries, in case the machine drops every connection.
		if wait.Sleep(s.ctx, 100*time.Millisecond-time.Since(began)) != nil {
			return dropped
		}
		var err error
		if t, err = m.reconnect(s.ctx, &request); err != nil {
			return err
		}
	}
}

func (m Machine) reconnect(ctx context.Context, request *Request) (transport, error) {
	ctx, cancel := context.WithTimeout(ctx, ReconnectTimeout)
	defer cancel()
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, 5*time.Second) {
		request.Attempt++
		t, err := m.connect(ctx, *request, redialTimeout)
		if err == nil || errors.Is(err, errGone) {
			return t, err
		}
		if ended := m.Ended(ctx); ended != nil {
			return t, ended
		}
		if wait.Sleep(ctx, pause) != nil {
			return t, fmt.Errorf("the box has been unreachable for %s: %w", ReconnectTimeout, err)
		}
	}
}

// stream is the host's end of a session.
type stream struct {
	io.ReadWriteCloser
	session *session
}

func (s stream) Read(p []byte) (int, error) {
	n, err := s.ReadWriteCloser.Read(p)
	if cause := context.Cause(s.session.ctx); err != nil && cause != nil && !errors.Is(cause, errEnded) {
		err = cause
	}
	return n, err
}

func (s stream) Close() error {
	err := s.ReadWriteCloser.Close()
	_ = wait.Sleep(s.session.ctx, closeTimeout) // The session normally ends first.
	s.session.end(errEnded)
	return err
}
