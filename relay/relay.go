// Package relay is the host's end of every link. It keeps the links open, holds the user's credentials, asks the
// user for approvals and writes the audit log. Its subpackages are the HTTP handlers that serve a box.
//
// One relay runs for each user, in the background. Commands reach it, and their boxes through it, with a Client.
// The relay does not change boxes itself: it emits events, which app/daemon handles.
package relay

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"agentbox/internal/link"
	"agentbox/internal/store"
)

// Options configure a relay.
type Options struct {
	Store store.Store
	// Program is the agentbox that runs this relay.
	Program     Program
	Credentials *Credentials
	// Dial opens a link to a box. The relay retries after an error, except as ErrBoxNotRunning and ErrMachineStopped say.
	Dial func(ctx context.Context, box store.Box) (*link.Link, error)
	// Locate reads a box's record, with the current paths of its repositories on the host.
	Locate func(ctx context.Context, id string) (store.Box, error)
	// Mount returns the handlers for a new link.
	Mount func(*Box) Handlers
	// Emit handles an event of a box. The relay calls it from many goroutines, and waits for it to return.
	Emit func(ctx context.Context, id string, event Event)
}

// Program is a build of agentbox on disk.
type Program struct {
	Path     string    `json:"path"`
	Modified time.Time `json:"modified"`
}

// Handover is the error that Serve returns when a newer program has called. That program should run the next relay.
type Handover struct {
	Program Program
}

func (h *Handover) Error() string { return "handing over to " + h.Program.Path }

// Relay holds the links to all running boxes of one user.
type Relay struct {
	options   Options
	approvals *approvals
	started   time.Time
	// routes are those of the relay's socket.
	routes *http.ServeMux

	// ctx ends when the relay stops. Serve then waits for the goroutines in running.
	ctx     context.Context
	stop    context.CancelCauseFunc
	running sync.WaitGroup

	mu        sync.Mutex
	redialers map[string]*redialer
}

// New returns a relay that stops when ctx ends. The caller must call Serve.
func New(ctx context.Context, options Options) *Relay {
	r := &Relay{
		options:   options,
		approvals: newApprovals(),
		started:   time.Now(),
		routes:    http.NewServeMux(),
		redialers: map[string]*redialer{},
	}
	r.ctx, r.stop = context.WithCancelCause(ctx)
	r.addRoutes()
	return r
}

// Go runs work in the background. Its context ends when the relay stops, and Serve waits for it to return.
func (r *Relay) Go(work func(context.Context)) {
	r.running.Go(func() { work(r.ctx) })
}

// Resume takes over the boxes that were running, or being created, when the last relay stopped.
func (r *Relay) Resume() {
	boxes, err := r.options.Store.List()
	if err != nil {
		slog.Warn("read the boxes", "error", err)
	}
	for _, box := range boxes {
		switch box.State {
		case store.Running:
			r.redialerFor(box.ID)
			r.options.Emit(r.ctx, box.ID, Running{})
		case store.Creating:
			r.options.Emit(r.ctx, box.ID, Creating{})
		}
	}
}

// Serve answers commands on listener until the relay's context ends, the user stops the relay, or a newer program calls.
func (r *Relay) Serve(listener net.Listener) error {
	defer r.running.Wait()
	defer r.stop(nil)
	err := ServeUntilDone(r.ctx, listener, r.routes)
	if handover, ok := errors.AsType[*Handover](context.Cause(r.ctx)); ok {
		return handover
	}
	return err
}
