package relay

import (
	"context"
	"log/slog"
	"sync"
	"time"
)

// Watching is what the relay tells whoever watches over a box.
type Watching struct {
	// Changed is signalled when the box has a new link, or has just been made.
	Changed <-chan struct{}
	// Unused is the time since a command last had a stream to the box, and zero while one has.
	Unused func() time.Duration
}

// watches outlive links, since one may have to start its box again. The zero value is ready for use.
type watches struct {
	mu      sync.Mutex
	changed map[string]chan struct{}
	streams map[string]int
	used    map[string]time.Time
}

// watch has Boxes.Watch run for the box, or tells the one that is running to look again.
func (r *relay) watch(id string) {
	w := &r.watches
	w.mu.Lock()
	defer w.mu.Unlock()
	if changed := w.changed[id]; changed != nil {
		signal(changed)
		return
	}
	if w.changed == nil {
		w.changed = map[string]chan struct{}{}
	}
	changed := make(chan struct{}, 1)
	began := time.Now()
	w.changed[id] = changed
	r.background(func(ctx context.Context) {
		for again := true; again && ctx.Err() == nil; again = w.end(id) {
			err := r.Boxes.Watch(ctx, id, Watching{Changed: changed, Unused: func() time.Duration { return min(time.Since(began), w.unused(id)) }})
			if err != nil && ctx.Err() == nil {
				slog.Warn("watch", "box", id, "error", err)
			}
		}
	})
}

// end forgets a watch, unless its box has changed since it last looked.
func (w *watches) end(id string) (again bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	select {
	case <-w.changed[id]:
		return true
	default:
		delete(w.changed, id)
		return false
	}
}

// count notes that a command's stream has opened, for 1, or closed, for -1.
func (w *watches) count(id string, n int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.streams == nil {
		w.streams = map[string]int{}
		w.used = map[string]time.Time{}
	}
	w.streams[id] += n
	if w.streams[id] == 0 {
		delete(w.streams, id)
	}
	w.used[id] = time.Now()
}

func (w *watches) forget(id string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.used, id)
}

func (w *watches) unused(id string) time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.streams[id] > 0 {
		return 0
	}
	return time.Since(w.used[id])
}
