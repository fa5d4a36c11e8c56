package store

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"agentbox/e2e/rig/want"
)

func TestEveryStateWithEveryEvent(t *testing.T) {
	events := []Event{Create, TaskStored, SlotFree, WorkspaceFilled, Requeue, Pause, Stop, Start, Destroy}
	want.Equal(t, len(events), len(transitions))
	// A row gives the state after each event above, or a dash if the event is refused.
	for from, row := range map[State]string{
		noRecord: "creating -      -        -       -      -      -       -       -",
		Queued:   "-        -      creating -       -      -      -       -       saved",
		Creating: "-        queued -        running queued -      -       -       saved",
		Running:  "-        -      -        -       queued paused stopped running saved",
		Paused:   "-        -      -        -       -      paused stopped running saved",
		Stopped:  "-        -      -        -       -      paused stopped running saved",
		Saved:    "-        -      -        -       -      -      -       -       saved",
	} {
		for i, expected := range strings.Fields(row) {
			box, err := Next(Box{State: from, QueueState: QueueState{Task: &Task{}}}, events[i])
			got := string(box.State)
			if err != nil {
				want.Equal(t, box.State, from)
				got = "-"
			}
			if got != expected {
				t.Errorf("%q and the event %q give %s, want %s", from, events[i], got, expected)
			}
		}
	}
}

func TestOnlyATaskIsQueuedAgain(t *testing.T) {
	_, err := Next(Box{Name: "a", State: Creating}, Requeue)
	want.Says(t, err, "box a is creating, so it cannot queue its task again")

	task := &Task{Started: time.Now()}
	box, err := Next(Box{State: Creating, QueueState: QueueState{Task: task}}, Requeue)
	want.OK(t, err)
	want.Equal(t, box.Task.Started.IsZero(), true)
	want.Equal(t, task.Started.IsZero(), false)
}

func TestStartEndsIdleness(t *testing.T) {
	for event, idle := range map[Event]bool{Start: false, Stop: true} {
		box, err := Next(Box{State: Paused, Idle: &Idle{Resume: true}}, event)
		want.OK(t, err)
		want.Equal(t, box.Idle != nil, idle)
	}
}

func TestDerivedStates(t *testing.T) {
	s := At(t.TempDir())
	for _, c := range []struct {
		recorded State
		held     Activity
		derived  State
	}{
		{Creating, Lifecycle, Creating}, {Creating, Work, Failed},
		{Running, Restart, Restarting}, {Running, Lifecycle, Running},
		{Stopped, Restart, Stopped}, {Queued, Work, Queued},
	} {
		unlock, err := s.Locks.Acquire(t.Context(), "id", c.held)
		want.OK(t, err)
		want.Equal(t, s.StateOf(Box{ID: "id", State: c.recorded}), c.derived)
		unlock()
	}
}

func TestARefusedEventChangesNothing(t *testing.T) {
	s := At(t.TempDir())
	want.OK(t, s.Add(t.Context(), Box{ID: "id", Name: "a", State: Creating}))
	_, err := s.Apply(t.Context(), "id", Pause, func(b *Box) { b.Image = "changed" })
	want.Says(t, err, "cannot pause")
	box, err := s.Apply(t.Context(), "id", WorkspaceFilled, func(b *Box) { b.Size = "large" })
	want.OK(t, err)
	want.Equal(t, [3]string{string(box.State), box.Image, box.Size}, [3]string{"running", "", "large"})
}

func TestAnUpdateKeepsUnknownKeys(t *testing.T) {
	s := At(t.TempDir())
	want.OK(t, s.Add(t.Context(), Box{ID: "id", Name: "a"}))
	stored := `{"version":1, "id":"id", "name":"a", "state":"running", "image":"old", "later":9007199254740993,
		"task":{"title":"t", "later":["x"]}, "halt":{"kind":"budget", "later":1}}`
	want.OK(t, os.WriteFile(s.boxFile("id"), []byte(stored), 0o600))
	_, err := s.Apply(t.Context(), "id", Stop, func(b *Box) {
		b.Image = ""
		b.Halt = nil
		b.Task.Title = "new"
	})
	want.OK(t, err)

	data, err := os.ReadFile(s.boxFile("id"))
	want.OK(t, err)
	var record struct {
		State, Image string
		Later        json.Number
		Task, Halt   map[string]any
	}
	want.OK(t, json.Unmarshal(data, &record))
	want.Equal(t, [3]string{record.State, record.Image, record.Later.String()}, [3]string{"stopped", "", "9007199254740993"})
	want.Equal(t, record.Task, map[string]any{"title": "new", "later": []any{"x"}})
	want.Equal(t, len(record.Halt), 0)
}

func TestABoxOnAnotherMachineHasVersion2(t *testing.T) {
	s := At(t.TempDir())
	want.OK(t, s.Add(t.Context(), Box{ID: "id", Name: "a"}))
	for _, c := range []struct {
		machineID, machine string
		version            int
	}{{"", "id", 1}, {"other", "other", 2}} {
		_, err := s.Update(t.Context(), "id", func(b *Box) { b.MachineID = c.machineID })
		want.OK(t, err)
		box, err := s.Get("id")
		want.OK(t, err)
		want.Equal(t, box.Machine(), c.machine)
		want.Equal(t, box.Version, c.version)
	}
}

func TestOnlyAnEventChangesTheState(t *testing.T) {
	s := At(t.TempDir())
	want.OK(t, s.Add(t.Context(), Box{ID: "id", Name: "a", State: Running}))
	_, err := s.Update(t.Context(), "id", func(b *Box) { b.State = Stopped })
	want.Says(t, err, "without an event")
	box, err := s.Get("id")
	want.OK(t, err)
	want.Equal(t, box.State, Running)
}
