package queue

import (
	"os"
	"testing"

	"agentbox/e2e/rig/want"
	"agentbox/internal/store"
)

// outboxOf also requires one stored body for each message.
func outboxOf(t *testing.T, q Queue, b store.Box) []store.Message {
	t.Helper()
	b, err := reload(q.host.Store, b)
	want.OK(t, err)
	bodies, err := os.ReadDir(q.host.Store.Path("work", b.ID, "outbox"))
	want.OK(t, err)
	want.Equal(t, len(bodies), len(b.Outbox))
	return b.Outbox
}

func TestALoopIsQueuedOnce(t *testing.T) {
	q, b := queueWith(t, store.Box{})
	want.OK(t, addMessage(t.Context(), q.host.Store, b.ID, store.Message{Loop: true}, ""))
	want.Says(t, addMessage(t.Context(), q.host.Store, b.ID, store.Message{Loop: true}, ""), "under way")
	want.Equal(t, len(outboxOf(t, q, b)), 1)
}

func TestAFullOutboxTakesNoMore(t *testing.T) {
	q, b := queueWith(t, store.Box{})
	for range maxOutbox {
		want.OK(t, addMessage(t.Context(), q.host.Store, b.ID, store.Message{}, "more"))
	}
	want.Says(t, addMessage(t.Context(), q.host.Store, b.ID, store.Message{}, "more"), "the most that it holds")
	want.Equal(t, len(outboxOf(t, q, b)), maxOutbox)
}

func TestADeliveredMessageIsFoundBehindAnAnswer(t *testing.T) {
	q, b := queueWith(t, store.Box{})
	want.OK(t, addMessage(t.Context(), q.host.Store, b.ID, store.Message{}, "the task"))
	_, err := q.host.Store.Update(t.Context(), b.ID, func(b *store.Box) {
		b.Turn.State = NeedsYou
		b.Turn.Message = b.Outbox[0].ID
	})
	want.OK(t, err)
	want.OK(t, addMessage(t.Context(), q.host.Store, b.ID, store.Message{}, "the answer"))
	b, err = reload(q.host.Store, b)
	want.OK(t, err)
	found, err := removeDelivered(t.Context(), q.host.Store, b)
	want.OK(t, err)
	want.Equal(t, found, true)
	want.Equal(t, b.Outbox[0].Answers, true)
	want.Equal(t, outboxOf(t, q, b), b.Outbox[:1])
}
