package box

import (
	"context"
	"time"

	"agentbox/internal/store"
	"agentbox/provider"
	"agentbox/teleport"
	"agentbox/teleport/work/savedwork"
)

const (
	// leaseAhead is how long a machine runs on, and bills, after the host has gone away.
	leaseAhead = time.Hour
	// maxMargin is the time that is kept for bringing work home. A short session keeps a third of its length.
	maxMargin = 2 * time.Minute
	// maxLateness tells a deadline that the relay has just missed from one that passed while the host slept.
	maxLateness = 2 * time.Minute
)

// lease is what is known of the session of a machine that expires.
type lease struct {
	deadline time.Time
	// length is what was left of the session when this deadline was first seen.
	length time.Duration
	// quiet is the idle time of earlier sessions, which a new guest knows nothing of.
	quiet time.Duration
}

// extend moves the deadline as far as it will go, and returns the time until that or renew is next due.
func (w *watch) extend(ctx context.Context) (time.Duration, error) {
	expirer, ok := w.provider.(provider.Expirer)
	if !ok {
		return maxLookPause, nil
	}
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	deadline, err := expirer.Extend(ctx, w.id, time.Now().Add(leaseAhead))
	if err != nil {
		return 0, err
	}
	// Without its monotonic reading, a time counts the hours for which the host slept.
	deadline = deadline.Round(0)
	if deadline.Sub(w.deadline).Abs() > time.Second {
		w.length = time.Until(deadline)
	}
	w.deadline = deadline
	return min(maxLookPause, time.Until(deadline)-min(maxMargin, w.length/3)), nil
}

// renew brings the work home from a session that cannot be extended, ends it, and starts the next.
func (w *watch) renew(ctx context.Context, box store.Box) error {
	return w.host.Lifecycle().withMachine(ctx, box, func(box store.Box, p provider.Provider, state provider.State) error {
		if box.State != provider.Running || state != provider.Running {
			return nil
		}
		// A command that held the lock may have started a new session.
		if pause, err := w.extend(ctx); err != nil || pause > 0 {
			return err
		}
		if err := w.keepWork(ctx, box); err != nil {
			w.host.Notice("The unsaved work of box %s stays on its disk alone: %v", box.Name, err)
		}
		idle, _ := w.idle(ctx, box) // If the session has just ended, the last report stands.
		if idle < w.length/2 {
			w.quiet = 0
		}
		if limit := idleLimit(w.host.Store, box, p); limit > 0 && w.quiet+idle >= limit {
			return w.restIdle(ctx, box, p)
		}
		w.quiet += idle
		return w.restart(ctx, box, p)
	})
}

// keepWork saves the refs that destroy would, and notes where.
func (w *watch) keepWork(ctx context.Context, box store.Box) error {
	ctx, cancel := context.WithTimeout(ctx, maxMargin)
	defer cancel()
	c, err := w.host.dial(ctx, box)
	if err != nil {
		return err
	}
	defer c.Close()
	if err := c.Work().Land(ctx); err != nil {
		return err
	}
	var all []savedwork.Refs
	_, err = w.host.Lander().WithFetcher(ctx, box.ID, c.Client, func(fetcher *teleport.Fetcher, box store.Box) (err error) {
		all, err = savedwork.Backup(ctx, w.host.Store, fetcher, box)
		return err
	})
	if err != nil {
		return err
	}
	var kept []store.Kept
	for _, saved := range all {
		kept = append(kept, store.Kept{Path: saved.Repo.Path, Prefix: saved.Prefix, Refs: saved.Refs[:min(len(saved.Refs), store.MaxKeptRefs)], At: time.Now()})
	}
	return c.update(ctx, func(box *store.Box) { box.Kept = kept })
}

// afterEnd starts a machine again whose deadline has only just passed. Any other waits for the next command.
func (w *watch) afterEnd(ctx context.Context, box store.Box) error {
	// The vendor's clock may be a little ahead of the host's.
	if late := time.Since(w.deadline); late > maxLateness || late < -min(maxMargin, w.length/3) {
		return errAtRest
	}
	return w.host.Lifecycle().withMachine(ctx, box, func(box store.Box, p provider.Provider, state provider.State) error {
		if box.State != provider.Running || state == provider.Running {
			return nil
		}
		return w.restart(ctx, box, p)
	})
}

func (w *watch) restart(ctx context.Context, box store.Box, p provider.Provider) error {
	c, err := w.host.Lifecycle().restart(ctx, box, p, w.activity, "its session reached the provider's time limit", func() error {
		if err := w.host.Relay.Release(ctx, box.ID); err != nil {
			return err
		}
		return p.Stop(ctx, box.ID)
	})
	if c != nil {
		_ = c.Close()
	}
	return err
}
