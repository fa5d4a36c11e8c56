package box

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"agentbox/e2e/rig/want"
	"agentbox/internal/guestapi"
	"agentbox/internal/link"
	"agentbox/internal/store"
	"agentbox/internal/wait"
	"agentbox/provider"
)

var errRefused = errors.New("the provider refused")

func TestPauseStopAndStart(t *testing.T) {
	f := newFixture(t)
	f.serveRelay(nil)
	box := f.add(store.Box{State: store.Running}, provider.Running)
	start := func(box store.Box) {
		c, err := f.host.Connect(t.Context(), box)
		want.OK(t, err)
		want.OK(t, c.Close())
		f.expect(box, store.Running, provider.Running)
	}

	want.OK(t, f.host.Lifecycle().Pause(t.Context(), box))
	start(f.expect(box, store.Paused, provider.Paused))
	want.OK(t, f.host.Lifecycle().Stop(t.Context(), box))
	want.OK(t, f.host.Lifecycle().Stop(t.Context(), box))
	want.Says(t, f.host.Lifecycle().Pause(t.Context(), box), "nothing to pause")
	start(f.expect(box, store.Stopped, provider.Stopped))
}

func TestStopFailsAnOpenTurn(t *testing.T) {
	f := newFixture(t)
	working := store.Box{State: store.Running}
	working.Turn.State = guestapi.Working
	box := f.add(working, provider.Running)
	want.OK(t, f.host.Lifecycle().Stop(t.Context(), box))
	turn := f.expect(box, store.Stopped, provider.Stopped).Turn
	want.Equal(t, turn.State, guestapi.TurnFailed)
	want.Equal(t, turn.Seen, true)
}

func TestFailedStopRecordsTheEarlierState(t *testing.T) {
	f := newFixture(t)
	f.serveRelay(nil)
	f.provider.Fail("Stop", errRefused)
	for recorded, machine := range map[store.State]provider.State{store.Running: provider.Running, store.Paused: provider.Paused} {
		box := f.add(store.Box{State: recorded}, machine)
		want.Says(t, f.host.Lifecycle().Stop(t.Context(), box), "refused")
		f.expect(box, recorded, machine)
	}
}

func TestFailedStartLeavesTheBoxStopped(t *testing.T) {
	f := newFixture(t)
	f.provider.Fail("Start", errRefused)
	box := f.add(store.Box{State: store.Stopped}, provider.Stopped)
	_, err := f.host.Connect(t.Context(), box)
	want.Says(t, err, "wake box", "refused")
	f.expect(box, store.Stopped, provider.Stopped)
}

func TestBoxWithNoMachineCannotBeStopped(t *testing.T) {
	f := newFixture(t)
	for state, message := range map[store.State]string{
		store.Queued:   "has not started yet",
		store.Creating: "was never finished",
		store.Saved:    "was being destroyed",
		store.Running:  "removed outside agentbox",
	} {
		box := f.add(store.Box{State: state}, provider.Missing)
		want.Says(t, f.host.Lifecycle().Stop(t.Context(), box), message)
		f.expect(box, state, provider.Missing)
	}
}

func TestStartIfStopped(t *testing.T) {
	for name, test := range map[string]struct {
		recorded store.State
		rented   bool
		after    provider.State
	}{
		"stopped outside agentbox": {recorded: store.Running, after: provider.Running},
		"stopped by the user":      {recorded: store.Stopped, after: provider.Stopped},
		"stopped by its vendor":    {recorded: store.Running, rented: true, after: provider.Stopped},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.provider.Has.Rented = test.rented
			box := f.add(store.Box{State: test.recorded}, provider.Stopped)
			want.OK(t, f.host.Lifecycle().StartIfStopped(t.Context(), box.ID))
			f.expect(box, test.recorded, test.after)
		})
	}
}

func TestObserveShowsTheProvidersAnswer(t *testing.T) {
	f := newFixture(t)
	boxes := []store.Box{
		f.add(store.Box{State: store.Running}, provider.Running),
		f.add(store.Box{State: store.Running}, provider.Stopped),
		f.add(store.Box{State: store.Running}, provider.Missing),
		f.add(store.Box{State: store.Creating}, provider.Running),
		f.add(store.Box{State: store.Paused}, provider.Missing),
	}
	f.host.Boxes().Observe(t.Context(), boxes)
	for i, state := range []store.State{store.Running, store.Stopped, store.Missing, store.Failed, store.Paused} {
		want.Equal(t, boxes[i].State, state)
	}
	f.provider.Fail("State", provider.ErrUnavailable)
	f.host.Boxes().Observe(t.Context(), boxes[:1])
	want.Equal(t, boxes[0].State, store.Unreachable)
}

func TestIdleBoxIsPausedOrElseStopped(t *testing.T) {
	for name, test := range map[string]struct {
		pauseErr error
		recorded store.State
		machine  provider.State
	}{
		"can pause":    {recorded: store.Paused, machine: provider.Paused},
		"cannot pause": {pauseErr: provider.ErrUnsupported, recorded: store.Stopped, machine: provider.Stopped},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.provider.Has.RestSaves = true
			f.provider.Fail("Pause", test.pauseErr)
			ops := link.Ops{}
			guestapi.Idleness.Handle(ops, func(context.Context, guestapi.IdleRequest) (guestapi.Activity, error) {
				return guestapi.Activity{Idle: time.Hour, Sessions: map[string]bool{"claude": false}}, nil
			})
			f.serveRelay(ops)
			box := f.add(store.Box{State: store.Running, Agent: &store.Agent{Name: "claude"}}, provider.Running)

			want.OK(t, Watch(t.Context(), f.host, box.ID, WatchOptions{Unused: func() time.Duration { return time.Hour }}))
			want.Equal(t, f.expect(box, test.recorded, test.machine).Idle, &store.Idle{Resume: true})
		})
	}
}

func TestMachineThatCannotRestartAfterEvictionsIsLeftStopped(t *testing.T) {
	f := newFixture(t)
	f.provider.Has.Evicts = true
	f.provider.Fail("Start", errRefused)
	box := f.add(store.Box{State: store.Running}, provider.Stopped)
	synctest.Test(t, func(t *testing.T) { want.OK(t, Watch(t.Context(), f.host, box.ID, WatchOptions{})) })
	want.Equal(t, f.expect(box, store.Stopped, provider.Stopped).Turn.State, guestapi.TurnFailed)
}

func TestJobWaitsOutAPauseButNotAStop(t *testing.T) {
	f := newFixture(t)
	f.serveRelay(nil)
	box := f.add(store.Box{State: store.Running}, provider.Running)
	c, err := f.host.Connect(t.Context(), box)
	want.OK(t, err)
	want.OK(t, c.reconnectJob(t.Context()))
	want.OK(t, c.Close())

	want.OK(t, f.host.Lifecycle().Pause(t.Context(), box))
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	want.Equal(t, errors.Is(c.reconnectJob(ended), context.Canceled), true)
	want.OK(t, f.host.Lifecycle().Stop(t.Context(), box))
	want.Says(t, c.reconnectJob(t.Context()), "was stopped")
	want.OK(t, f.host.Store.Remove(t.Context(), box.ID))
	want.Says(t, c.reconnectJob(t.Context()), "was destroyed")
}

// slowProvider takes half a minute to report a machine's state.
type slowProvider struct{ provider.Provider }

func (p slowProvider) State(ctx context.Context, id string) (provider.State, error) {
	if err := wait.Sleep(ctx, 30*time.Second); err != nil {
		return "", err
	}
	return p.Provider.State(ctx, id)
}

func TestWatchWaitsForASlowProviderToReportAnEviction(t *testing.T) {
	f := newFixture(t)
	box := f.add(store.Box{State: store.Running}, provider.Stopped)
	w := watcher{host: f.host, id: box.ID, provider: slowProvider{Provider: f.provider}}
	synctest.Test(t, func(t *testing.T) { want.Equal(t, w.hasEnded(t.Context(), box), true) })
}

func TestForwardGivesARelayTimeToRestart(t *testing.T) {
	f := newFixture(t)
	c := &Connection{host: f.host, Box: f.add(store.Box{State: store.Running}, provider.Running)}
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		_, err := c.reconnectForward(t.Context(), Forwarding{})
		want.Says(t, err, "the relay was stopped")
		want.Equal(t, time.Since(start), maxCommandWait)
	})
}
