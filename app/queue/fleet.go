// Package queue runs many agents for one user: the queue, the inbox and loops.
//
// All its state is in the boxes' records. A task is a box whose prompt waits in its outbox, so the queue
// is no more than the boxes with a message due, in their order. The relay's scheduler starts a worker
// process for each as slots come free.
package queue

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"agentbox/app/box"
	"agentbox/internal/guestapi"
	"agentbox/internal/store"
	"agentbox/internal/text"
	"agentbox/provider"
	"agentbox/relay"
)

// lookPause is how soon a change that leaves the records alone is seen: a lock let go, or a question asked.
const lookPause = time.Second

// Queue holds the tasks and messages of all of one user's boxes.
type Queue struct{ *box.Host }

// New returns the queue of host.
func New(host *box.Host) Queue { return Queue{Host: host} }

// get reads a box again.
func (f Queue) get(b store.Box) (store.Box, error) {
	now, err := f.Store.Get(b.ID)
	if errors.Is(err, store.ErrNotFound) {
		err = fmt.Errorf("box %s was destroyed", b.Name)
	}
	return now, err
}

// Resume lets the relay go on with work for which it has no environment, as after a reboot, if this one will do.
func (f Queue) Resume(ctx context.Context, boxes []store.Box) error {
	var status *relay.Status
	var stranded []string
	var why error
	for _, b := range boxes {
		if b.Agent == nil || len(b.Outbox) == 0 && !atWork(b) {
			continue
		}
		if status == nil {
			found, _ := f.Relay.Status(ctx) // With no relay, none has been handed anything.
			status = &found
		}
		if slices.Contains(status.Handed, b.ID) {
			continue
		}
		if err := f.CheckAccount(b); err != nil {
			stranded = append(stranded, b.Name)
			why = err
		} else if err := f.Relay.SetEnv(ctx, b.ID); err != nil {
			return err
		}
	}
	if why != nil {
		f.Notice("Waiting for a command from a shell that can run the agent: %s. %v", text.Some(stranded, 3), why)
	}
	return nil
}

// atWork is true of an agent in the middle of a turn.
func atWork(b store.Box) bool {
	return b.State == provider.Running && b.Turn.State == guestapi.Working && b.Halt == nil
}

// Watch calls look now and after each change, until it says that it is done or fails.
func (f Queue) Watch(ctx context.Context, look func() (done bool, err error)) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	changed, err := f.Store.Changes(ctx)
	if err != nil {
		return err
	}
	for {
		if done, err := look(); done || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-changed:
		case <-time.After(lookPause):
		}
	}
}
