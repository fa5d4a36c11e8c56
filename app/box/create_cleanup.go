package box

import (
	"context"
	"errors"
	"time"

	"agentbox/app/box/providers"
	"agentbox/internal/store"
)

// lateCreateDelay is how long a busy engine may take to finish a create after the command has died. Prune removes any later machine.
const lateCreateDelay = 20 * time.Second

// CleanUp waits for a box's create to end, and rolls it back if the process that was making it died.
func (l Lifecycle) CleanUp(ctx context.Context, id string) error {
	if err := l.host.Store.Locks.Await(ctx, id, store.Lifecycle); err != nil {
		return err
	}
	box, err := l.host.Store.Get(id)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	} else if err != nil || box.State != store.Creating {
		return err
	}
	p, err := l.host.Providers.ForBox(ctx, box)
	if err != nil {
		return err
	}
	time.Sleep(providers.TimeoutsFor(p).InFlight)
	ctx, cancel := context.WithTimeout(ctx, providers.TimeoutsFor(p).Machine)
	defer cancel()

	// Meanwhile the user may have removed the box and given its name to another, or its task may have started again.
	now, unlock, err := l.host.Store.Hold(ctx, id, store.Lifecycle)
	switch {
	case errors.Is(err, store.ErrNotFound):
		err = p.Destroy(ctx, box.Machine())
	case err != nil:
	case !isSameCreate(box, now):
		unlock()
		return l.CleanUp(ctx, id)
	default:
		err = l.rollBackCreate(ctx, now, false)
		unlock()
	}
	if err != nil || box.Task != nil || providers.IsRemote(p) {
		return err
	}
	select {
	case <-time.After(lateCreateDelay):
		return p.Destroy(ctx, box.Machine())
	case <-ctx.Done():
		return nil
	}
}

// isSameCreate reports whether a box is still in the create that it was in before.
func isSameCreate(before, now store.Box) bool {
	startedAgain := now.Task != nil && !now.Task.Started.Equal(before.Task.Started)
	return now.State == store.Creating && !startedAgain
}

// rollBackCreate removes a box whose create did not finish, or queues its task again. The caller holds the lifecycle lock.
func (l Lifecycle) rollBackCreate(ctx context.Context, box store.Box, noMachine bool) error {
	if box.Task == nil {
		_, err := l.removeUnfinished(ctx, box, noMachine)
		return err
	}
	if err := l.removeMachine(ctx, box, noMachine); err != nil {
		return err
	}
	_, err := l.host.Store.Apply(ctx, box.ID, store.Requeue)
	return err
}
