package distant

import (
	"context"
	"errors"
	"io"
	"sync"
)

// Keeper holds the sessions of a machine.
type Keeper struct {
	// Connect opens the local connection of a new session.
	Connect func(context.Context) (io.ReadWriteCloser, error)

	mu       sync.Mutex
	sessions map[string]*keptSession
}

type keptSession struct {
	*session
	// attempt is the lowest that is still welcome.
	attempt uint64
}

// Serve answers a request on conn, and returns when the connection is of no more use. Sessions end with ctx.
// If Connect fails, nothing has been written.
func (k *Keeper) Serve(ctx context.Context, request Request, conn io.ReadWriter) error {
	if request.Attempt == 0 {
		if err := k.begin(ctx, request.Session); err != nil {
			return err
		}
	}
	c, received := k.attach(request)
	if c == nil {
		_, err := io.WriteString(conn, GoneMarker)
		return err
	}
	_, err := io.WriteString(conn, readyMarker(received))
	if err == nil {
		err = c.serve(conn, conn)
	}
	go c.awaitSuccessor()
	if errors.Is(err, errEnded) {
		return nil
	}
	return err
}

// awaitSuccessor ends the session unless another connection comes. The host may be later to notice the loss.
func (c *connection) awaitSuccessor() {
	if !sleep(c.ctx, Patience+silence) {
		return
	}
	c.update(func() {
		if c.current == c {
			c.end(errSilent)
		}
	})
}

func (k *Keeper) begin(ctx context.Context, id string) error {
	local, err := k.Connect(ctx)
	if err != nil {
		return err
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.sessions[id] != nil {
		return errors.Join(errors.New("the session has begun already"), local.Close())
	}
	if k.sessions == nil {
		k.sessions = map[string]*keptSession{}
	}
	s := newSession(ctx, local)
	k.sessions[id] = &keptSession{session: s}
	context.AfterFunc(s.ctx, func() {
		k.mu.Lock()
		defer k.mu.Unlock()
		delete(k.sessions, id)
	})
	return nil
}

func (k *Keeper) attach(request Request) (c *connection, received uint64) {
	k.mu.Lock()
	defer k.mu.Unlock()
	s := k.sessions[request.Session]
	if s == nil || request.Attempt < s.attempt {
		return nil, 0
	}
	s.attempt = request.Attempt + 1
	received = s.detach()
	return s.attach(request.Received), received
}
