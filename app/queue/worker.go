package queue

import (
	"context"
	"errors"
	"syscall"
	"time"

	"agentbox/app/box"
	"agentbox/internal/guestapi"
	"agentbox/internal/link"
	"agentbox/internal/store"
)

// inheritedLock is the descriptor on which a worker holds its box's lock.
const inheritedLock = 3

// Work is the process that the scheduler starts: it delivers a box's next message. It fails only
// if that is worth another try. Any other trouble halts the box, which puts it in the inbox.
func (f Queue) Work(ctx context.Context, id string) error {
	syscall.CloseOnExec(inheritedLock)
	before, _ := f.Relay.Status(ctx) // One that has gone has no process id.
	cause := f.work(ctx, id)
	if cause == nil {
		return nil
	}
	if after, _ := f.Relay.Status(ctx); ctx.Err() != nil || errors.Is(cause, link.ErrLost) || after.PID != before.PID {
		return cause
	}
	if err := f.halt(ctx, id, cause); !errors.Is(err, store.ErrNotFound) {
		return err
	}
	return nil
}

func (f Queue) work(ctx context.Context, id string) error {
	b, err := f.Store.Get(id)
	if err != nil || !due(b) {
		return err
	}
	var c *box.Connection
	if b.State == store.Queued {
		c, err = f.Dequeue(ctx, id)
	} else {
		c, err = f.ConnectToStart(ctx, b)
	}
	if err != nil {
		return err
	}
	defer c.Close()
	if err := c.SyncTurn(ctx); err != nil {
		return err
	}
	if found, err := f.takeOffDelivered(ctx, c.Box); found || !due(c.Box) {
		return err
	}
	message := c.Box.Outbox[0]
	if err := f.deliver(ctx, c, message); err != nil {
		return err
	}
	return f.takeOff(ctx, id, message)
}

func (f Queue) deliver(ctx context.Context, c *box.Connection, message store.Message) error {
	if message.Loop {
		_, err := f.runLoop(ctx, c, func(string) {})
		return err
	} else if message.Approves != 0 && message.Approves != c.Box.Turn.Serial {
		return nil // That dialog has gone.
	}
	var letter store.MessageBody
	if err := f.Store.ReadDocument(c.Box.ID, letterName(message), &letter); err != nil {
		return err
	}
	return c.Deliver(ctx, message, letter)
}

// halt leaves a box's messages waiting until the user has seen why, unless they have been cancelled.
func (f Queue) halt(ctx context.Context, id string, cause error) error {
	_, err := f.Store.Update(ctx, id, func(b *store.Box) {
		if len(b.Outbox) > 0 {
			b.Halt = &store.Halt{Kind: store.Undelivered, Why: guestapi.Turn{Result: cause.Error()}.Clipped().Result, Since: time.Now()}
		}
	})
	return err
}
