package queue

import (
	"strings"
	"testing"

	"agentbox/app/box"
	"agentbox/e2e/rig/want"
	"agentbox/internal/store"
	"agentbox/relay"
)

// queueWith returns a queue that has one record, and neither a relay nor a provider.
func queueWith(t *testing.T, b store.Box) (Queue, store.Box) {
	q := New(&box.Host{Store: store.At(t.TempDir())})
	q.host.Relay.Socket = q.host.Store.Path("absent")
	q.host.Relay.Start = func() error { return relay.ErrNotRunning }
	b.ID = store.NewID()
	b.Name = "one"
	b.Provider = "absent"
	want.OK(t, q.host.Store.Add(t.Context(), b))
	return q, b
}

func TestCancelKeepsABoxThatIsNoTask(t *testing.T) {
	q, b := queueWith(t, store.Box{State: store.Creating})
	var notices strings.Builder
	q.host.Progress = &notices
	want.OK(t, q.Cancel(t.Context(), b.ID))
	want.Equal(t, strings.Contains(notices.String(), "Its box is still there"), true)
	_, err := reload(q.host.Store, b)
	want.OK(t, err)
}
