package box

import (
	"context"
	"errors"
	"time"

	"agentbox/app/box/providers"
	"agentbox/internal/store"
)

const secondLook = 20 * time.Second

// CleanUp waits for a box's create to end, and removes the box if the process that was making it died.
func (l Lifecycle) CleanUp(ctx context.Context, id string) error {
	if err := l.host.Store.Await(ctx, id, store.Lifecycle); err != nil {
		return err
	}
	box, err := l.host.Store.Get(id)
	if errors.Is(err, store.ErrNotFound) || err == nil && box.State != store.Creating {
		return nil
	} else if err != nil {
		return err
	}
	p, err := l.host.Providers.ForBox(ctx, box)
	if err != nil {
		return err
	}
	time.Sleep(providers.TimeoutsFor(p).InFlight)
	ctx, cancel := context.WithTimeout(ctx, providers.TimeoutsFor(p).Machine)
	defer cancel()

	// Meanwhile the user may have removed the box and given its name to another, or its task have started anew.
	now, unlock, err := l.host.Store.Hold(ctx, id, store.Lifecycle)
	switch {
	case errors.Is(err, store.ErrNotFound):
		err = p.Destroy(ctx, id)
	case err != nil:
	case now.State != store.Creating || now.Task != nil && !now.Task.Started.Equal(box.Task.Started):
		unlock()
		return l.CleanUp(ctx, id)
	default:
		err = l.rollBackCreate(ctx, now, false)
		unlock()
	}
	if err != nil || box.Task != nil || providers.IsRemote(p) {
		return err
	}
	// An engine under load may be that late with a request whose sender has gone. Any later, and it is for prune.
	select {
	case <-time.After(secondLook):
		return p.Destroy(ctx, id)
	case <-ctx.Done():
		return nil
	}
}

// rollBackCreate takes back a create that did not finish. A task goes back to the queue. The caller holds the lifecycle lock.
func (l Lifecycle) rollBackCreate(ctx context.Context, box store.Box, noMachine bool) error {
	if box.Task == nil {
		_, err := l.remove(ctx, box, noMachine)
		return err
	}
	if err := l.removeMachine(ctx, box, noMachine); err != nil {
		return err
	}
	_, err := l.host.Store.Update(ctx, box.ID, func(box *store.Box) {
		box.State = store.Queued
		box.Task.Started = time.Time{}
	})
	return err
}
