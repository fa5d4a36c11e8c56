package box

import (
	"context"
	"errors"
	"fmt"

	"agentbox/app/box/providers"
	"agentbox/internal/guestapi"
	"agentbox/internal/store"
	"agentbox/provider"
)

// Pause freezes a box, with its processes in memory.
func (l Lifecycle) Pause(ctx context.Context, box store.Box) error {
	return l.withMachine(ctx, box, func(box store.Box, p provider.Provider, state provider.State) error {
		pauser, ok := p.(provider.Pauser)
		if !ok {
			return fmt.Errorf("the %s provider cannot pause a box: `agentbox stop` keeps its files", box.Provider)
		} else if state == provider.Stopped {
			return fmt.Errorf("box %s is stopped, so there is nothing to pause", box.Name)
		}
		return l.suspend(ctx, box, p, state, provider.Paused, pauser.Pause)
	})
}

// Stop ends a box's processes, and keeps its files.
func (l Lifecycle) Stop(ctx context.Context, box store.Box) error {
	return l.withMachine(ctx, box, func(box store.Box, p provider.Provider, state provider.State) error {
		return l.suspend(ctx, box, p, state, provider.Stopped, p.Stop)
	})
}

// suspend lands a box's last commits, and puts it to rest.
func (l Lifecycle) suspend(ctx context.Context, box store.Box, p provider.Provider, from, to provider.State, put func(context.Context, string) error) error {
	if from == provider.Running {
		l.landBeforeSuspend(ctx, box, p)
	}
	err := l.suspendMachine(ctx, box, from, to, put)
	if err == nil && to == provider.Stopped {
		_, err = l.host.Store.Update(ctx, box.ID, func(box *store.Box) {
			if box.Turn.UnderWay() {
				box.Turn.End(guestapi.Broken, "You stopped the box in the middle of a turn.")
				box.Turn.Seen = true
			}
		})
	}
	if traits := p.Traits(); err == nil && traits.Rented && !traits.RestSaves {
		l.host.Notice("A %s machine on %s still bills. `agentbox destroy %s` ends that.", to, box.Provider, box.Name)
	}
	return err
}

// suspendMachine closes a box's link and puts its machine to rest. If that fails, the box is as it was.
func (l Lifecycle) suspendMachine(ctx context.Context, box store.Box, from, to provider.State, put func(context.Context, string) error) error {
	if _, err := l.setState(ctx, box, to); err != nil {
		return err
	}
	err := l.host.Relay.Release(ctx, box.ID)
	if err == nil && from != to {
		err = put(ctx, box.ID)
	}
	if err != nil {
		_, restoreErr := l.setState(context.WithoutCancel(ctx), box, from)
		if restoreErr == nil && from == provider.Running {
			restoreErr = l.host.Relay.Ready(context.WithoutCancel(ctx), box.ID)
		}
		return errors.Join(err, restoreErr)
	}
	return nil
}

// landBeforeSuspend does not let a box that gives no answer hold up its own stop.
func (l Lifecycle) landBeforeSuspend(ctx context.Context, box store.Box, p provider.Provider) {
	ctx, cancel := context.WithTimeout(ctx, providers.TimeoutsFor(p).Landing)
	defer cancel()
	c, err := l.host.dial(ctx, box)
	if err == nil {
		defer c.Close()
		err = c.Work().Land(ctx)
	}
	if err == nil && box.Task != nil {
		// The inbox shows a resting box's changes from this, and wakes one that has none.
		_ = c.Work().KeepResult(ctx)
	}
	if err != nil {
		l.host.Notice("The last commits of %s will land when it runs again: %v", box.Name, err)
	}
}
