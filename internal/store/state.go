package store

import (
	"agentbox/internal/trace"
	"context"
	"fmt"
	"slices"
	"time"
)

// State is where a box is in its life.
type State string

// The states that a record can hold.
const (
	// Queued is a task that has no machine yet.
	Queued State = "queued"
	// Creating is a box whose create has not finished.
	Creating State = "creating"
	Running  State = "running"
	Paused   State = "paused"
	Stopped  State = "stopped"
	// Saved is a destroyed box. Its record keeps this state until its machine has been removed.
	Saved State = "saved"
)

// The states that are derived from a record and its locks, or from the provider's answer. No record holds them.
const (
	// Failed is a box whose create was killed, and which has not been cleaned up yet.
	Failed State = "failed"
	// Restarting is a running box whose machine and agent are being started again. A listing shows it as running.
	Restarting State = "restarting"
	// Missing is a box whose machine was removed outside agentbox.
	Missing State = "missing"
	// Unreachable is a box whose provider does not answer.
	Unreachable State = "unreachable"
)

// noRecord is the state of a box before it is added.
const noRecord State = ""

// Event is something that changes a box's state.
type Event string

// The events. See transitions for their effects.
const (
	Create          Event = "create"
	TaskStored      Event = "store its task"
	SlotFree        Event = "start its task"
	WorkspaceFilled Event = "finish its create"
	Requeue         Event = "queue its task again"
	Pause           Event = "pause"
	Stop            Event = "stop"
	Start           Event = "start"
	Destroy         Event = "destroy"
)

// hasMachine lists the states of a box that has been created. Its record can differ from its machine after a crash
// or a change at the provider, so an event for the machine is valid in all three. The caller checks the machine.
var hasMachine = []State{Running, Paused, Stopped}

// transitions is the state table. A restore is a Create with a new record, and Store.Remove deletes a record in any state.
var transitions = map[Event]struct {
	from []State
	to   State
}{
	Create:          {from: []State{noRecord}, to: Creating},
	TaskStored:      {from: []State{Creating}, to: Queued},
	SlotFree:        {from: []State{Queued}, to: Creating},
	WorkspaceFilled: {from: []State{Creating}, to: Running},
	Requeue:         {from: []State{Creating, Running}, to: Queued},
	Pause:           {from: hasMachine, to: Paused},
	Stop:            {from: hasMachine, to: Stopped},
	Start:           {from: hasMachine, to: Running},
	Destroy:         {from: []State{Queued, Creating, Running, Paused, Stopped, Saved}, to: Saved},
}

// Next returns a box's record after an event, or an error if the event is not valid in the box's state.
func Next(box Box, event Event) (Box, error) {
	transition := transitions[event]
	needsTask := event == SlotFree || event == Requeue
	if !slices.Contains(transition.from, box.State) || needsTask && box.Task == nil {
		return box, fmt.Errorf("box %s is %s, so it cannot %s", box.Name, box.State, event)
	}
	box.State = transition.to
	switch event {
	case Start:
		box.Idle = nil
	case Requeue:
		task := *box.Task
		task.Started = time.Time{}
		box.Task = &task
	}
	return box, nil
}

// Apply records an event, together with any other changes to the box, and returns the new record.
// It is the only way to change the state of a box that has been added.
func (s Store) Apply(ctx context.Context, id string, event Event, changes ...func(*Box)) (Box, error) {
	box, err := s.rewrite(ctx, id, func(box Box) (Box, error) { return Next(box, event) }, changes...)
	if err == nil {
		trace.Note("state: %s is %s", box.Name, box.State)
	}
	return box, err
}

// StateOf returns the state of a box, given its record and which of its locks are held now.
func (s Store) StateOf(box Box) State {
	switch {
	case box.State == Creating && !s.Locks.Held(box.ID, Lifecycle):
		return Failed
	case box.State == Running && s.Locks.Held(box.ID, Restart):
		return Restarting
	}
	return box.State
}
