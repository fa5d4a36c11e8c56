package queue

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"agentbox/internal/store"
)

const maxOutbox = 100

func letterName(message store.Message) string { return "outbox/" + message.ID }

func (f Queue) writeMessageBody(id string, message store.Message, said string, args []string) error {
	return f.Store.WriteDocument(id, letterName(message), store.MessageBody{Version: store.DocumentVersion, Text: said, Args: args})
}

// post puts a message in a box's outbox, and hands the relay the environment to deliver it with.
func (f Queue) post(ctx context.Context, b store.Box, message store.Message, said string) error {
	if err := f.Relay.SetEnv(ctx, b.ID); err != nil {
		return err
	}
	if err := f.putIn(ctx, b.ID, message, said); err != nil {
		return err
	}
	// This tells the user if the message has to wait for the box's account.
	b, err := f.get(b)
	if err != nil {
		return err
	}
	return f.Resume(ctx, []store.Box{b})
}

// putIn judges by the record as it is under its lock, since others may be posting too.
func (f Queue) putIn(ctx context.Context, id string, message store.Message, said string) error {
	message.ID = store.NewID()
	message.Queued = time.Now()
	if err := f.writeMessageBody(id, message, said, nil); err != nil {
		return err
	}
	var refusal error
	_, err := f.Store.Update(ctx, id, func(b *store.Box) { refusal = insert(b, message) })
	if err = errors.Join(err, refusal); err != nil {
		return errors.Join(err, f.Store.RemoveDocument(id, letterName(message)))
	}
	return nil
}

// insert puts a loop, or the first answer to a question or a failure, before what already waits.
func insert(b *store.Box, message store.Message) error {
	if len(b.Outbox) >= maxOutbox {
		return fmt.Errorf("%d messages are waiting for box %s, which is the most that it holds", len(b.Outbox), b.Name)
	} else if message.Loop && loopQueued(*b) {
		return underWay(*b)
	}
	asked := b.Turn.State == NeedsYou || b.Turn.State == Failed || b.Halt != nil && b.Halt.Kind != store.Undelivered
	answered := slices.ContainsFunc(b.Outbox, func(m store.Message) bool { return m.Answers })
	message.Answers = asked && !answered
	if message.Answers || message.Loop {
		b.Outbox = slices.Insert(b.Outbox, 0, message)
	} else {
		b.Outbox = append(b.Outbox, message)
	}
	b.Halt = nil
	if b.Loop != nil {
		b.Loop.Open = false
	}
	if b.Task != nil {
		b.Task.Cleared = false
	}
	return nil
}

// takeOff removes a message that has been delivered.
func (f Queue) takeOff(ctx context.Context, id string, message store.Message) error {
	_, err := f.Store.Update(ctx, id, func(b *store.Box) {
		b.Outbox = slices.DeleteFunc(b.Outbox, func(m store.Message) bool { return m.ID == message.ID })
	})
	if err != nil {
		return err
	}
	return f.Store.RemoveDocument(id, letterName(message))
}

// takeOffDelivered removes the message that a worker delivered just before it died, even if an answer has overtaken it.
// It must come before any other delivery, since a box remembers only its last message.
func (f Queue) takeOffDelivered(ctx context.Context, b store.Box) (found bool, err error) {
	i := slices.IndexFunc(b.Outbox, func(m store.Message) bool { return m.ID == b.Turn.Message })
	if i < 0 {
		return false, nil
	}
	return true, f.takeOff(ctx, b.ID, b.Outbox[i])
}
