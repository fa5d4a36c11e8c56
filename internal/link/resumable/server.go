package resumable

import (
	"agentbox/internal/wait"
	"context"
	"errors"
	"io"
	"sync"
)

// Server is the machine's side. It keeps each session alive between connections.
type Server struct {
	// Connect opens the local connection of a new session.
	Connect func(context.Context) (io.ReadWriteCloser, error)

	mu       sync.Mutex
	sessions map[string]*serverSession
}

type serverSession struct {
	*session
	// attempt is the lowest Request.Attempt that is still accepted.
	attempt uint64
}

// Serve answers a request on conn, and returns when the connection has ended. Sessions end with ctx. If Connect fails,
// nothing has been written.
func (srv *Server) Serve(ctx context.Context, request Request, conn io.ReadWriter) error {
	if request.Attempt == 0 {
		if err := srv.startSession(ctx, request.Session); err != nil {
			return err
		}
	}
	c, received := srv.attach(request)
	if c == nil {
		_, err := io.WriteString(conn, GoneMarker)
		return err
	}
	_, err := io.WriteString(conn, readyMarker(received))
	if err == nil {
		err = c.serve(conn, conn)
	}
	go c.expireUnlessResumed()
	if errors.Is(err, errEnded) {
		return nil
	}
	return err
}

// expireUnlessResumed ends the session unless the host reconnects. It allows extra time for the host to notice the loss.
func (c *connection) expireUnlessResumed() {
	if wait.Sleep(c.ctx, ReconnectTimeout+silenceTimeout) != nil {
		return
	}
	c.update(func() {
		if c.current == c {
			c.end(errSilent)
		}
	})
}

func (srv *Server) startSession(ctx context.Context, id string) error {
	local, err := srv.Connect(ctx)
	if err != nil {
		return err
	}
	srv.mu.Lock()
	defer srv.mu.Unlock()
	if srv.sessions[id] != nil {
		return errors.Join(errors.New("the session has already started"), local.Close())
	}
	if srv.sessions == nil {
		srv.sessions = map[string]*serverSession{}
	}
	s := newSession(ctx, local)
	srv.sessions[id] = &serverSession{session: s}
	context.AfterFunc(s.ctx, func() {
		srv.mu.Lock()
		defer srv.mu.Unlock()
		delete(srv.sessions, id)
	})
	return nil
}

func (srv *Server) attach(request Request) (c *connection, received uint64) {
	srv.mu.Lock()
	defer srv.mu.Unlock()
	s := srv.sessions[request.Session]
	if s == nil || request.Attempt < s.attempt {
		return nil, 0
	}
	s.attempt = request.Attempt + 1
	received = s.detach()
	return s.attach(request.Received), received
}
