package distant

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"time"
)

const (
	// bootWait and resumeWait bound the opening of a first and of a later connection.
	bootWait   = time.Minute
	resumeWait = 20 * time.Second
	// linger is how long Close waits for the machine to hear of it.
	linger = time.Second
)

// Machine is how the host reaches a Keeper.
type Machine struct {
	// Open returns a connection, which outlives ctx, on which the request has been made.
	Open func(context.Context, Request) (io.ReadWriteCloser, error)
	// Ended is asked when Open has failed. It returns an error if the machine is known to have lost its processes.
	Ended func(context.Context) error
}

// Dial starts a session. The stream outlives ctx, and any one connection.
func Dial(ctx context.Context, machine Machine) (io.ReadWriteCloser, error) {
	request := Request{Session: rand.Text()}
	first, err := machine.connect(ctx, request, bootWait)
	if err != nil {
		return nil, err
	}
	near, far := newPipe()
	s := newSession(context.WithoutCancel(ctx), far)
	go func() { s.end(machine.sustain(s, request, first)) }()
	return stream{ReadWriteCloser: near, session: s}, nil
}

// transport is a connection whose marker has been read.
type transport struct {
	io.WriteCloser
	frames       *bufio.Reader
	peerReceived uint64
}

func (m Machine) connect(ctx context.Context, request Request, wait time.Duration) (transport, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, wait, fmt.Errorf("the box did not answer within %s", wait))
	defer cancel()
	conn, err := m.Open(ctx, request)
	if err != nil {
		return transport{}, err
	}
	t := transport{WriteCloser: conn, frames: bufio.NewReaderSize(conn, 32<<10)}
	// Closing a dead connection may neither return soon nor wake its reader.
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

// sustain gives the session one connection after another, and returns why there will be no more.
func (m Machine) sustain(s *session, request Request, t transport) error {
	for {
		began := time.Now()
		dropped := s.attach(t.peerReceived).serve(t.frames, t)
		go t.Close()
		request.Received = s.detach()
		// A machine that hangs up on every connection must not be called without pause.
		if !sleep(s.ctx, 100*time.Millisecond-time.Since(began)) {
			return dropped
		}
		var err error
		if t, err = m.reconnect(s.ctx, &request); err != nil {
			return err
		}
	}
}

func (m Machine) reconnect(ctx context.Context, request *Request) (transport, error) {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, 5*time.Second) {
		request.Attempt++
		t, err := m.connect(ctx, *request, resumeWait)
		if err == nil || errors.Is(err, errGone) {
			return t, err
		}
		if ended := m.Ended(ctx); ended != nil {
			return t, ended
		}
		if !sleep(ctx, pause) {
			return t, fmt.Errorf("the box has been out of reach for %s: %w", Patience, err)
		}
	}
}

func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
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
	sleep(s.session.ctx, linger)
	s.session.end(errEnded)
	return err
}
