package box

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"agentbox/internal/guestapi"
	"agentbox/internal/link"
	"agentbox/internal/store"
	"agentbox/provider"
	"agentbox/teleport"
)

// States that a box can be seen in, besides those of its machine and store.Creating.
const (
	// Unreachable is a box whose provider does not answer.
	Unreachable provider.State = "unreachable"
	// Failed is a box whose create was killed, and which has not been cleared away yet.
	Failed provider.State = "failed"
)

const relayStatusTimeout = 3 * time.Second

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
	case err != nil:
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
	return &Connection{h, box, client}, nil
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
	unlock, err := h.Store.Lock(ctx, box.ID, store.Lifecycle)
	if err != nil {
		return err
	}
	defer unlock()
	name := box.Name
	if box, err = h.Store.Get(box.ID); err != nil {
		return fmt.Errorf("box %s: %w", name, err)
	}
	if box.State == store.Queued || box.State == store.Creating && box.Task != nil {
		return fmt.Errorf("box %s is a task that has not started yet\n`agentbox queue list` shows its place", name)
	} else if box.State == store.Creating {
		return fmt.Errorf("box %s was never finished\nRun `agentbox destroy %[1]s`", name)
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
	return &Connection{h, box, client}, nil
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
	return h.Store.Update(ctx, box.ID, func(box *store.Box) { box.State, box.Idle = provider.Running, nil })
}

// Pause freezes a box, with its processes in memory.
func (h *Host) Pause(ctx context.Context, box store.Box) error {
	return h.transition(ctx, box, func(box store.Box, p provider.Provider, state provider.State) error {
		pauser, ok := p.(provider.Pauser)
		if !ok {
			return fmt.Errorf("the %s provider cannot pause a box: `agentbox stop` keeps its files", box.Provider)
		} else if state == provider.Stopped {
			return fmt.Errorf("box %s is stopped, so there is nothing to pause", box.Name)
		}
		return h.rest(ctx, box, p, state, provider.Paused, pauser.Pause)
	})
}

// Stop ends a box's processes, and keeps its files.
func (h *Host) Stop(ctx context.Context, box store.Box) error {
	return h.transition(ctx, box, func(box store.Box, p provider.Provider, state provider.State) error {
		return h.rest(ctx, box, p, state, provider.Stopped, p.Stop)
	})
}

// rest lands a box's last commits, and puts it to rest.
func (h *Host) rest(ctx context.Context, box store.Box, p provider.Provider, from, to provider.State, put func(context.Context, string) error) error {
	if from == provider.Running {
		h.landLast(ctx, box, p)
	}
	err := h.putToRest(ctx, box, from, to, put)
	if err == nil && to == provider.Stopped {
		_, err = h.Store.Update(ctx, box.ID, func(box *store.Box) {
			if box.Turn.State == guestapi.Working || box.Turn.Dialog != "" {
				box.Turn.End(guestapi.Broken, "You stopped the box in the middle of a turn.")
				box.Turn.Seen = true
			}
		})
	}
	if traits := p.Traits(); err == nil && traits.Rented && !traits.RestSaves {
		h.Notice("A %s machine on %s still bills. `agentbox destroy %s` ends that.", to, box.Provider, box.Name)
	}
	return err
}

// putToRest closes a box's link and puts its machine to rest. If that fails, the box is as it was.
func (h *Host) putToRest(ctx context.Context, box store.Box, from, to provider.State, put func(context.Context, string) error) error {
	if _, err := h.setState(ctx, box, to); err != nil {
		return err
	}
	err := h.Relay.Release(ctx, box.ID)
	if err == nil && from != to {
		err = put(ctx, box.ID)
	}
	if err != nil {
		_, restoreErr := h.setState(context.WithoutCancel(ctx), box, from)
		if restoreErr == nil && from == provider.Running {
			restoreErr = h.Relay.Ready(context.WithoutCancel(ctx), box.ID)
		}
		return errors.Join(err, restoreErr)
	}
	return nil
}

// landLast does not let a box that gives no answer hold up its own stop.
func (h *Host) landLast(ctx context.Context, box store.Box, p provider.Provider) {
	ctx, cancel := context.WithTimeout(ctx, patience(p).landing)
	defer cancel()
	c, err := h.dial(ctx, box)
	if err == nil {
		defer c.Close()
		err = c.Land(ctx)
	}
	if err == nil && box.Task != nil {
		// The inbox shows a resting box's changes from this, and wakes one that has none.
		_, _ = c.Snapshots(ctx)
	}
	if err != nil {
		h.Notice("The last commits of %s will land when it runs again: %v", box.Name, err)
	}
}

// Observe sets each box's State to what it is now. A box that the relay has a link to is running,
// and one that agentbox put to rest is taken to be at rest unless it may be billing; providers are asked about the others.
func (h *Host) Observe(ctx context.Context, boxes []store.Box) {
	if len(boxes) == 0 {
		return
	}
	brief, cancel := context.WithTimeout(ctx, relayStatusTimeout)
	defer cancel()
	relay, _ := h.Relay.Status(brief) // With no relay, no box is linked.
	var probes sync.WaitGroup
	for i, box := range boxes {
		switch {
		case box.State == store.Queued:
		case box.State == store.Creating && !h.Store.Busy(box.ID, store.Lifecycle):
			boxes[i].State = Failed
		case box.State == provider.Running && !slices.Contains(relay.Linked, box.ID):
			probes.Go(func() { boxes[i].State = h.probe(ctx, box) })
		case box.State != provider.Running && h.Rents(ctx, box.Provider) && !h.Store.Busy(box.ID, store.Lifecycle):
			probes.Go(func() {
				if state := h.probe(ctx, box); state != Unreachable {
					boxes[i].State = state
				}
			})
		}
	}
	probes.Wait()
}

func (h *Host) probe(ctx context.Context, box store.Box) provider.State {
	p, err := h.Provider(ctx, box)
	if err != nil {
		return Unreachable
	}
	ctx, cancel := context.WithTimeout(ctx, patience(p).probe)
	defer cancel()
	state, err := p.State(ctx, box.ID)
	if err != nil {
		return Unreachable
	}
	return state
}
