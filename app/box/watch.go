package box

import (
	"context"
	"errors"
	"time"

	"agentbox/internal/guestapi"
	"agentbox/internal/store"
	"agentbox/provider"
)

const (
	// maxLookPause bounds how long a changed setting, or a night with the lid closed, goes unnoticed.
	maxLookPause = 5 * time.Minute
	minRetry     = 250 * time.Millisecond
	maxRetry     = time.Minute
	lookTimeout  = time.Minute
)

// WatchOptions are what the relay tells Watch.
type WatchOptions struct {
	// Changed is signalled when the box has a new link, or has just been made.
	Changed <-chan struct{}
	// Unused is the time since a command last had a stream to the box, and zero while one has.
	Unused func() time.Duration
}

var errAtRest = errors.New("the box is not running")

// watch is the relay's care of one running box: it rests it when it is idle, and keeps it from expiring when it is not.
type watch struct {
	host *Host
	WatchOptions
	id       string
	provider provider.Provider
	// activity is what the guest last reported.
	activity guestapi.Activity
	lease
	evictions []time.Time
}

// Watch returns when the box no longer runs, and at once if its provider gives nothing to watch for.
func Watch(ctx context.Context, h *Host, id string, options WatchOptions) error {
	box, err := h.Store.Get(id)
	if err != nil {
		return err
	}
	w := &watch{host: h, WatchOptions: options, id: id}
	if w.provider, err = h.Providers.ForBox(ctx, box); err != nil {
		return err
	}
	if _, expires := w.provider.(provider.Expirer); !expires && !rests(box, w.provider) && !w.provider.Traits().Evicts {
		return nil
	}
	for retry := minRetry; ; {
		pause, err := w.look(ctx)
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case errors.Is(err, errAtRest), errors.Is(err, store.ErrNotFound):
			return nil
		case err != nil:
			h.Notice("Box %s could not be looked after: %v", box.Name, err)
			pause = retry
			retry = min(2*retry, maxRetry)
		default:
			retry = minRetry
		}
		select {
		case <-time.After(pause):
		case <-w.Changed:
		case <-ctx.Done():
		}
	}
}

// look does what is due, and returns the time until something else can be.
func (w *watch) look(ctx context.Context) (pause time.Duration, err error) {
	box, err := w.host.Store.Get(w.id)
	if err != nil {
		return 0, err
	} else if box.State != provider.Running && box.State != store.Creating {
		return 0, errAtRest
	}
	// A guest that does not answer is not known to be idle, so its machine is extended all the same.
	pause, leaseErr := w.extend(ctx)
	if box.State == store.Creating {
		return max(pause, time.Second), leaseErr
	}
	idle, err := w.idle(ctx, box)
	limit := idleLimit(w.host.Store, box, w.provider)
	switch {
	case err != nil && w.hasEnded(ctx):
		if w.provider.Traits().Evicts {
			return 0, w.bringBack(ctx, box)
		}
		return 0, w.afterEnd(ctx, box)
	case err == nil && limit > 0 && idle >= limit:
		return 0, w.doze(ctx, box, limit)
	case leaseErr == nil && pause <= 0:
		return 0, w.renew(ctx, box)
	case limit > 0:
		pause = min(pause, limit-idle)
	}
	return pause, errors.Join(err, leaseErr, updateAutoStop(ctx, w.host, w.id))
}

// hasEnded reports whether the provider says that the machine does not run.
func (w *watch) hasEnded(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	state, err := w.provider.State(ctx, w.id)
	return err == nil && state != provider.Running
}
