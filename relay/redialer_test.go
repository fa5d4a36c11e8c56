package relay

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"

	"agentbox/e2e/rig/want"
	"agentbox/internal/link"
	"agentbox/internal/store"
	"agentbox/provider"
)

// briefLink returns a link whose guest closes it at once.
func briefLink(ctx context.Context) (*link.Link, error) {
	host, guest := net.Pipe()
	go func() {
		defer guest.Close()
		if offered, err := link.Offer(guest, link.Hello{Protocol: link.Protocol}); err == nil {
			_ = offered.Close()
		}
	}()
	return link.Open(ctx, host)
}

func TestDialResultsBecomeEvents(t *testing.T) {
	var linked error
	for name, test := range map[string]struct {
		// dials has the result of each dial. The last one repeats.
		dials  []error
		events string
	}{
		"a link is opened again":         {dials: []error{linked, linked, ErrBoxNotRunning}, events: "Linked Linked Lost"},
		"other errors are retried":       {dials: []error{errors.New("timeout"), linked, ErrBoxNotRunning}, events: "Linked Lost"},
		"stopped before any link":        {dials: []error{ErrMachineStopped, linked}, events: "Lost"},
		"stopped on purpose":             {dials: []error{linked, ErrMachineStopped}, events: "Linked Lost"},
		"an outage before any link":      {dials: []error{provider.ErrUnavailable, ErrMachineStopped}, events: "Lost"},
		"an eviction does not end dials": {dials: []error{ErrEvicted, linked, ErrBoxNotRunning}, events: "Evicted Linked Lost"},
		"stopped by an outage": {
			dials:  []error{linked, ErrMachineStopped, provider.ErrUnavailable, ErrMachineStopped, linked, ErrBoxNotRunning},
			events: "Linked ProviderRestarted Linked Lost",
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				state := store.At(t.TempDir())
				want.OK(t, state.Add(t.Context(), store.Box{ID: "id", Name: "x", State: store.Running}))
				var events []string
				dials := 0
				r := New(t.Context(), Options{
					Store: state,
					Dial: func(ctx context.Context, _ store.Box) (*link.Link, error) {
						err := test.dials[min(dials, len(test.dials)-1)]
						dials++
						if err != nil {
							return nil, err
						}
						return briefLink(ctx)
					},
					Mount: func(*Box) Handlers { return Handlers{Box: http.NewServeMux()} },
					Emit: func(_ context.Context, _ string, event Event) {
						events = append(events, strings.TrimPrefix(fmt.Sprintf("%T", event), "relay."))
					},
				})
				<-r.redialerFor("id").done
				want.Equal(t, strings.Join(events, " "), test.events)
			})
		})
	}
}

func TestAFailedDialWarnsOnlyIfTheBoxShouldAnswer(t *testing.T) {
	state := store.At(t.TempDir())
	want.OK(t, state.Add(t.Context(), store.Box{ID: "running", Name: "x", State: store.Running}))
	want.OK(t, state.Add(t.Context(), store.Box{ID: "creating", Name: "y", State: store.Creating}))
	level := func(id string) slog.Level {
		return (&redialer{relay: &Relay{options: Options{Store: state}}, id: id}).levelOfFailure()
	}
	want.Equal(t, level("running"), slog.LevelWarn)
	want.Equal(t, level("creating"), slog.LevelDebug)
	want.Equal(t, level("removed"), slog.LevelDebug)

	unlock, err := state.Locks.Acquire(t.Context(), "running", store.Lifecycle)
	want.OK(t, err)
	defer unlock()
	want.Equal(t, level("running"), slog.LevelDebug)
}
