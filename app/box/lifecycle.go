package box

import (
	"context"
	"fmt"

	"agentbox/internal/link"
	"agentbox/internal/store"
	"agentbox/provider"
	"agentbox/teleport"
)

// Connection is a running box, and an open stream to it.
type Connection struct {
	host   *Host
	Box    store.Box
	Client *link.Client
}

// Close ends the stream. The box runs on.
func (c *Connection) Close() error { return c.Client.Close() }

// ExplainLoss says why the link has ended under a command.
func (c *Connection) ExplainLoss() error {
	box, err := c.host.Store.Get(c.Box.ID)
	switch {
	case err != nil, box.State == store.Saved:
		return fmt.Errorf("box %s was destroyed", c.Box.Name)
	case box.State != provider.Running:
		return fmt.Errorf("box %s was %s\n`agentbox attach %[1]s` wakes it", box.Name, box.State)
	}
	return fmt.Errorf("the link to box %s was lost\n`agentbox attach %[1]s` returns to it", box.Name)
}

// Connect reaches a box, and wakes it if it is paused or stopped. An agent that ended because
// the box was idle, or its time ran out, is resumed.
func (h *Host) Connect(ctx context.Context, box store.Box) (*Connection, error) {
	return h.connect(ctx, box, true)
}

// ConnectToStart is Connect for a caller that is about to start an agent itself.
func (h *Host) ConnectToStart(ctx context.Context, box store.Box) (*Connection, error) {
	return h.connect(ctx, box, false)
}

func (h *Host) dial(ctx context.Context, box store.Box) (*Connection, error) {
	client, err := h.Relay.Dial(ctx, box.ID)
	if err != nil {
		return nil, err
	}
	return &Connection{host: h, Box: box, Client: client}, nil
}

func (h *Host) connect(ctx context.Context, box store.Box, resume bool) (*Connection, error) {
	if box.State == provider.Running && !h.Store.Busy(box.ID, store.Restart) {
		if c, err := h.dial(ctx, box); err == nil {
			return c, nil
		}
	}
	var c *Connection
	err := h.transition(ctx, box, func(box store.Box, p provider.Provider, state provider.State) (err error) {
		if p.Traits().Evicts && box.State == provider.Running && state != provider.Running {
			c, err = h.afterEviction(ctx, box, p, state)
		} else if c, err = h.wake(ctx, box, p, state); err == nil && resume && state != provider.Running && owedAgent(box, p) {
			c.resumeAgent(ctx, "")
		}
		return err
	})
	return c, err
}

// transition gives change the box's present record and state, while no other command changes them.
func (h *Host) transition(ctx context.Context, box store.Box, change func(store.Box, provider.Provider, provider.State) error) error {
	name := box.Name
	box, unlock, err := h.Store.Hold(ctx, box.ID, store.Lifecycle)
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
	p, err := h.Provider(ctx, box)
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

func (h *Host) wake(ctx context.Context, box store.Box, p provider.Provider, state provider.State) (c *Connection, err error) {
	if state != provider.Running && isDistant(p) {
		h.Notice("Waking box %s.", box.Name)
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
	if box, err = h.setRunning(ctx, box); err != nil {
		return nil, err
	}
	if state != provider.Running && isDistant(p) {
		// A dial from before the start may still be under way, and would fail.
		if err := h.Relay.Release(ctx, box.ID); err != nil {
			return nil, err
		}
	}
	client, err := h.Relay.Dial(ctx, box.ID)
	if err != nil {
		return nil, explainSilence(ctx, p, box, err)
	}
	return &Connection{host: h, Box: box, Client: client}, nil
}

// Revive starts the machine of a box that is meant to be running, unless a command is seeing to it.
func (h *Host) Revive(ctx context.Context, id string) error {
	if h.Store.Busy(id, store.Lifecycle) {
		return nil
	}
	return h.transition(ctx, store.Box{ID: id}, func(box store.Box, p provider.Provider, state provider.State) error {
		// A rented machine stopped for a reason of its own, and would bill again.
		if box.State != provider.Running || state != provider.Stopped || p.Traits().Rented {
			return nil
		}
		return p.Start(ctx, id)
	})
}

func (h *Host) setState(ctx context.Context, box store.Box, state provider.State) (store.Box, error) {
	return h.Store.Update(ctx, box.ID, func(box *store.Box) { box.State = state })
}

func (h *Host) setRunning(ctx context.Context, box store.Box) (store.Box, error) {
	return h.Store.Update(ctx, box.ID, func(box *store.Box) {
		box.State = provider.Running
		box.Idle = nil
	})
}
