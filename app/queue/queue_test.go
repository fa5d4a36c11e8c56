package queue

import (
	"testing"

	"agentbox/app/box"
	"agentbox/e2e/rig/want"
	"agentbox/internal/store"
	"agentbox/relay"
)

// fleetOf has one record, and neither a relay nor a provider.
func fleetOf(t *testing.T, b store.Box) (Queue, store.Box) {
	f := Queue{&box.Host{Store: store.At(t.TempDir())}}
	f.Relay.Socket = f.Store.Path("absent")
	f.Relay.Start = func() error { return relay.ErrNotRunning }
	b.ID = store.NewID()
	b.Name = "one"
	b.Provider = "absent"
	want.OK(t, f.Store.Add(t.Context(), b))
	return f, b
}

func TestCancelKeepsABoxThatIsNoTask(t *testing.T) {
	f, b := fleetOf(t, store.Box{State: store.Creating})
	kept, err := f.Cancel(t.Context(), b.ID)
	want.OK(t, err)
	want.Equal(t, kept, true)
}
