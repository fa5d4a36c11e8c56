package store

import (
	"testing"

	"agentbox/e2e/rig/want"
)

func TestOnlyAPauseAStopOrADestroyInterrupts(t *testing.T) {
	s := At(t.TempDir())
	for state, interrupted := range map[State]bool{Queued: false, Creating: false, Running: false, Paused: true, Stopped: true, Saved: true} {
		want.OK(t, s.Add(t.Context(), Box{ID: string(state), Name: string(state), State: state}))
		want.Equal(t, s.Interrupted(string(state)), interrupted)
	}
	want.Equal(t, s.Interrupted("removed"), true)

	unlock, err := s.Locks.Acquire(t.Context(), string(Running), Freeze)
	want.OK(t, err)
	defer unlock()
	want.Equal(t, s.Interrupted(string(Running)), true)
}
