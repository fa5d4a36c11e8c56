package daemon

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"agentbox/app/box"
)

// watches tracks the goroutines that watch boxes for idleness, deadlines and evictions, and the activity that they need
// to know. A watch outlives the box's links, because it may have to start the box again.
type watches struct {
	mu sync.Mutex
	// changed has an entry for each running watch. The signal makes the watch check its box again.
	changed map[string]signal
	// streams counts the open streams of commands, and lastUsed is when one last opened or closed.
	streams  map[string]int
	lastUsed map[string]time.Time
}

func newWatches() *watches {
	return &watches{changed: map[string]signal{}, streams: map[string]int{}, lastUsed: map[string]time.Time{}}
}

// watch starts a watch for the box, or makes the running one check the box again.
func (d *daemon) watch(id string) {
	w := d.watches
	w.mu.Lock()
	defer w.mu.Unlock()
	if changed := w.changed[id]; changed != nil {
		changed.send()
		return
	}
	w.changed[id] = newSignal()
	began := time.Now()
	options := box.WatchOptions{Changed: w.changed[id], Unused: func() time.Duration { return min(time.Since(began), w.unusedFor(id)) }}
	d.relay.Go(func(ctx context.Context) {
		for again := true; again && ctx.Err() == nil; again = w.finish(id) {
			err := box.Watch(ctx, d.host, id, options)
			if err != nil && ctx.Err() == nil {
				slog.Warn("watch", "box", id, "error", err)
			}
		}
	})
}

// finish removes a watch that has returned. If the box has changed meanwhile, it keeps the watch, which must run again.
func (w *watches) finish(id string) (again bool) {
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

// countStreams adds n to the box's open streams.
func (w *watches) countStreams(id string, n int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.streams[id] += n
	if w.streams[id] == 0 {
		delete(w.streams, id)
	}
	w.lastUsed[id] = time.Now()
}

func (w *watches) forget(id string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.lastUsed, id)
}

// unusedFor returns the time since a command last had a stream to the box, or zero while one has.
func (w *watches) unusedFor(id string) time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.streams[id] > 0 {
		return 0
	}
	return time.Since(w.lastUsed[id])
}
