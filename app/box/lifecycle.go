package box

import (
	"context"
	"fmt"

	"agentbox/app/box/providers"
	"agentbox/internal/store"
	"agentbox/provider"
	"agentbox/teleport"
)

// Lifecycle pauses, stops, starts and destroys boxes.
type Lifecycle struct{ host *Host }

// Lifecycle pauses, stops, starts and destroys boxes.
func (h *Host) Lifecycle() Lifecycle { return Lifecycle{host: h} }

// withMachine gives change the box's present record and state, while no other command changes them.
func (l Lifecycle) withMachine(ctx context.Context, box store.Box, change func(store.Box, provider.Provider, provider.State) error) error {
	name := box.Name
	box, unlock, err := l.host.Store.Hold(ctx, box.ID, store.Lifecycle)
	if err != nil {
		return fmt.Errorf("box %s: %w", name, err)
	}
	defer unlock()
	switch {
	case box.State == store.Queued, box.State == store.Creating && box.Task != nil:
		return fmt.Errorf("box %s is a task that has not started yet\n`agentbox queue list` shows its place", name)
	case box.State == store.Creating:
		return fmt.Errorf("box %s was never finished\nRun `agentbox destroy %[1]s`", name)
	case box.State == store.Saved:
		return fmt.Errorf("box %s was being destroyed\n`agentbox prune` finishes that, and `agentbox restore %[1]s` makes it again", name)
	}
	p, err := l.host.Providers.ForBox(ctx, box)
	if err != nil {
		return err
	}
	state, err := p.State(ctx, box.ID)
	if err != nil {
		return err
	}
	if state == provider.Missing {
		return fmt.Errorf("the machine of box %s has been removed behind agentbox's back\nRun `agentbox destroy %[1]s`, which keeps the commits that had landed", name)
	}
	return change(box, p, state)
}

func (l Lifecycle) wake(ctx context.Context, box store.Box, p provider.Provider, state provider.State) (c *Connection, err error) {
	if state != provider.Running && providers.IsRemote(p) {
		l.host.Notice("Waking box %s.", box.Name)
	}
	if pauser, ok := p.(provider.Pauser); ok && state == provider.Paused {
		err = pauser.Unpause(ctx, box.ID)
	} else if state != provider.Running {
		if err = teleport.CheckLenders(box.Repos); err == nil {
			err = p.Start(ctx, box.ID)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("wake box %s: %w", box.Name, err)
	}
	if box, err = l.setRunning(ctx, box); err != nil {
		return nil, err
	}
	if state != provider.Running && providers.IsRemote(p) {
		// A dial from before the start may still be under way, and would fail.
		if err := l.host.Relay.Release(ctx, box.ID); err != nil {
			return nil, err
		}
	}
	client, err := l.host.Relay.Dial(ctx, box.ID)
	if err != nil {
		return nil, explainSilence(ctx, p, box, err)
	}
	return &Connection{host: l.host, Box: box, Client: client}, nil
}

// StartIfStopped starts the machine of a box that is meant to be running, unless a command is seeing to it.
func (l Lifecycle) StartIfStopped(ctx context.Context, id string) error {
	if l.host.Store.Busy(id, store.Lifecycle) {
		return nil
	}
	return l.withMachine(ctx, store.Box{ID: id}, func(box store.Box, p provider.Provider, state provider.State) error {
		// A rented machine stopped for a reason of its own, and would bill again.
		if box.State != provider.Running || state != provider.Stopped || p.Traits().Rented {
			return nil
		}
		return p.Start(ctx, id)
	})
}

func (l Lifecycle) setState(ctx context.Context, box store.Box, state provider.State) (store.Box, error) {
	return l.host.Store.Update(ctx, box.ID, func(box *store.Box) { box.State = state })
}

func (l Lifecycle) setRunning(ctx context.Context, box store.Box) (store.Box, error) {
	return l.host.Store.Update(ctx, box.ID, func(box *store.Box) {
		box.State = provider.Running
		box.Idle = nil
	})
}
