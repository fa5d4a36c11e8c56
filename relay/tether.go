package relay

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"time"

	"agentbox/internal/guestapi"
	"agentbox/internal/store"
	"agentbox/provider"
)

const (
	dialTimeout            = 30 * time.Second
	minRedial, maxRedial   = 100 * time.Millisecond, 10 * time.Second
	upgradeTimeout, steady = 10 * time.Minute, 10 * time.Second
	// rentedDialTimeout leaves time to send the guest over a slow line, and to boot it.
	rentedDialTimeout = 5 * time.Minute
)

var (
	errNotRunning = errors.New("the box is not running")
	// errMachineStopped and errMachinePaused are for a machine that is at rest though its record is not.
	errMachineStopped = errors.New("the box's machine has stopped")
	errMachinePaused  = errors.New("the box's machine is paused")
	errEvicted        = errors.New("the cluster has taken the box's machine away")
	errReleased       = errors.New("the link to the box was closed")
)

// tether keeps a link to one box open for as long as the box runs.
type tether struct {
	relay  *relay
	id     string
	cancel context.CancelFunc
	done   chan struct{}
	// hurry cuts short the wait before the next dial.
	hurry chan struct{}

	mu sync.Mutex
	// attempt is the link that is open, or else the dial that is under way or next.
	attempt *attempt
}

// attempt is one dial. Its other fields are set when ready is closed.
type attempt struct {
	ready      chan struct{}
	connection *connection
	err        error
}

// tether returns the box's tether, and starts one if there is none.
func (r *relay) tether(id string) *tether {
	r.mu.Lock()
	defer r.mu.Unlock()
	if t := r.tethers[id]; t != nil {
		return t
	}
	released, cancel := context.WithCancel(context.Background())
	t := &tether{relay: r, id: id, cancel: cancel, done: make(chan struct{}), hurry: make(chan struct{}, 1), attempt: &attempt{ready: make(chan struct{})}}
	r.tethers[id] = t
	r.background(func(ctx context.Context) {
		defer context.AfterFunc(ctx, cancel)()
		t.run(released)
		if released.Err() == nil {
			t.endTurn(ctx)
		}
		cancel()
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.tethers, id)
		close(t.done)
	})
	return t
}

func (t *tether) run(ctx context.Context) {
	// wasLinked is set once there has been a link, and outage when the provider has failed since.
	var wasLinked, outage bool
	for wait := time.Duration(0); ctx.Err() == nil; wait = min(max(2*wait, minRedial), maxRedial) {
		a := t.current()
		a.connection, a.err = t.dial(ctx)
		close(a.ready)
		if a.err == nil {
			opened := time.Now()
			wasLinked = true
			outage = false
			t.relay.watch(t.id)
			a.connection.serve(ctx)
			if time.Since(opened) > steady {
				wait = 0
			}
		}
		t.mu.Lock()
		t.attempt = &attempt{ready: make(chan struct{})}
		t.mu.Unlock()

		switch stopped := errors.Is(a.err, errMachineStopped); {
		case errors.Is(a.err, errNotRunning), errors.Is(a.err, store.ErrNotFound):
			return
		case errors.Is(a.err, errEvicted):
			t.relay.watch(t.id)
		case stopped && outage:
			// The engine took the box down with it, and is back.
			if err := t.relay.Boxes.Revive(ctx, t.id); err != nil {
				slog.Warn("start again", "box", t.id, "error", err)
			}
			outage = false
			wait = 0
		case stopped && (!wasLinked || wait == maxRedial):
			// An engine stops its machines before it goes, so only now is it clear that someone meant this.
			return
		case a.err != nil && !stopped && ctx.Err() == nil:
			outage = outage || wasLinked && errors.Is(a.err, provider.ErrUnavailable)
			slog.Warn("dial", "box", t.id, "error", a.err)
		}
		select {
		case <-time.After(wait):
		case <-t.hurry:
		case <-ctx.Done():
		}
	}
}

// endTurn notes that an agent has gone with its machine, which it could not tell of.
func (t *tether) endTurn(ctx context.Context) {
	state := t.relay.Store
	working := func(box store.Box) bool { return box.State == provider.Running && box.Turn.State == guestapi.Working }
	box, err := state.Get(t.id)
	if err != nil || !working(box) || state.Busy(t.id, store.Lifecycle) {
		return
	}
	_, err = state.Update(ctx, t.id, func(box *store.Box) {
		if working(*box) {
			box.Turn.End(guestapi.Broken, "The box's machine stopped in the middle of a turn.")
		}
	})
	if err != nil {
		slog.Warn("record the end of a turn", "box", t.id, "error", err)
	}
}

func (t *tether) current() *attempt {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.attempt
}

// connection returns the open link, or nil.
func (t *tether) connection() *connection {
	a := t.current()
	select {
	case <-a.ready:
		if a.err == nil && !a.connection.link.IsClosed() {
			return a.connection
		}
	default:
	}
	return nil
}

func (t *tether) linked() bool { return t.connection() != nil }

// catchUp does now what is otherwise done when a link opens.
func (t *tether) catchUp() {
	if c := t.connection(); c != nil {
		c.catchUp()
	}
}

// open starts a stream to the guest. It waits for one dial, and fails if that does.
func (t *tether) open(ctx context.Context) (net.Conn, error) {
	for {
		a := t.current()
		if !t.linked() {
			signal(t.hurry)
		}
		select {
		case <-a.ready:
		case <-t.done:
			return nil, errReleased
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		if a.err != nil {
			return nil, a.err
		}
		if stream, err := a.connection.link.Open(); !a.connection.link.IsClosed() {
			return stream, err
		}
		// That link has just ended, and the next dial is about to be made.
		time.Sleep(time.Millisecond)
	}
}

// signal leaves a mark on a channel with room for one.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
