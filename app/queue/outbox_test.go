package queue

import (
	"os"
	"testing"

	"agentbox/e2e/rig/want"
	"agentbox/internal/store"
)

// outboxOf also requires one letter for each message.
func outboxOf(t *testing.T, f Queue, b store.Box) []store.Message {
	t.Helper()
	b, err := f.get(b)
	want.OK(t, err)
	letters, err := os.ReadDir(f.Store.Path("work", b.ID, "outbox"))
	want.OK(t, err)
	want.Equal(t, len(letters), len(b.Outbox))
	return b.Outbox
}

func TestALoopIsQueuedOnce(t *testing.T) {
	f, b := fleetOf(t, store.Box{})
	want.OK(t, f.putIn(t.Context(), b.ID, store.Message{Loop: true}, ""))
	want.Says(t, f.putIn(t.Context(), b.ID, store.Message{Loop: true}, ""), "under way")
	want.Equal(t, len(outboxOf(t, f, b)), 1)
}

func TestAFullOutboxTakesNoMore(t *testing.T) {
	f, b := fleetOf(t, store.Box{})
	for range maxOutbox {
		want.OK(t, f.putIn(t.Context(), b.ID, store.Message{}, "more"))
	}
	want.Says(t, f.putIn(t.Context(), b.ID, store.Message{}, "more"), "the most that it holds")
	want.Equal(t, len(outboxOf(t, f, b)), maxOutbox)
}

func TestADeliveredMessageIsFoundBehindAnAnswer(t *testing.T) {
	f, b := fleetOf(t, store.Box{})
	want.OK(t, f.putIn(t.Context(), b.ID, store.Message{}, "the task"))
	_, err := f.Store.Update(t.Context(), b.ID, func(b *store.Box) { b.Turn.State, b.Turn.Message = NeedsYou, b.Outbox[0].ID })
	want.OK(t, err)
	want.OK(t, f.putIn(t.Context(), b.ID, store.Message{}, "the answer"))
	b, err = f.get(b)
	want.OK(t, err)
	found, err := f.takeOffDelivered(t.Context(), b)
	want.OK(t, err)
	want.Equal(t, found, true)
	want.Equal(t, b.Outbox[0].Answers, true)
	want.Equal(t, outboxOf(t, f, b), b.Outbox[:1])
}
