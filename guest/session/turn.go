package session

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"agentbox/guest/internal/files"
	"agentbox/guest/internal/proc"
	"agentbox/internal/agent"
	"agentbox/internal/guestapi"
	"agentbox/internal/link"
)

const (
	turnFile = link.StateDir + "/turn.json"
	// pollInterval is how often a turn is checked for an end that no hook tells of.
	pollInterval = 500 * time.Millisecond
	// promptTimeout is how long an agent may take to begin on a prompt.
	promptTimeout = 2 * time.Minute
)

// Tracker follows the box's agent.
type Tracker struct {
	changed func()
	// wake wakes follow, which sleeps between turns.
	wake chan struct{}

	mu sync.Mutex
	turnRecord
	// unconfirmed is what the last glance found. It counts when the next finds it too, with no hook in between.
	unconfirmed guestapi.Turn
}

// turnRecord outlives the main process.
type turnRecord struct {
	agent.Signal
	Agent string `json:"agent"`
	// StartTime tells the agent's process from a later one with its id.
	StartTime string `json:"born"`
	// PromptDeadline is when a prompt that has been given must have been taken up.
	PromptDeadline time.Time `json:"due,omitzero"`
}

// NewTracker loads the saved state, and adds the operations on sessions and turns to ops, except StartSession.
// It calls changed after each change of the turn.
func NewTracker(ops link.Ops, changed func()) *Tracker {
	t := &Tracker{changed: changed, wake: make(chan struct{}, 1)}
	if err := files.ReadJSON(turnFile, &t.turnRecord); err != nil {
		slog.Warn("the agent's state is forgotten", "error", err)
	}
	guestapi.CloseEnded.Handle(ops, closeEnded)
	guestapi.Sessions.Handle(ops, listSessions)
	guestapi.EndSessions.Handle(ops, endSessions)
	guestapi.CurrentTurn.Handle(ops, func(context.Context, link.None) (guestapi.Turn, error) { return t.current(), nil })
	guestapi.Tell.HandleStream(ops, t.sendMessage)
	opHook.Handle(ops, t.handleHook)
	opExit.Handle(ops, t.handleExit)
	return t
}

func (t *Tracker) current() guestapi.Turn {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.Turn
}

func (t *Tracker) alive() bool { return t.StartTime != "" && proc.StartTime(t.PID) == t.StartTime }

// set needs the lock. A serial from the clock stays ahead of the host's even if the file is lost.
func (t *Tracker) set(turn guestapi.Turn) {
	turn.Serial = max(t.Serial+1, time.Now().UnixMilli())
	turn.Message = t.Message
	t.Turn = turn.Clipped()
	if err := files.WriteJSON(turnFile, t.turnRecord); err != nil {
		slog.Warn("keep the agent's state", "error", err)
	}
	select {
	case t.wake <- struct{}{}:
	default:
	}
	go t.changed()
}

// agentStarted notes an agent that has been started as the process pid. It needs the lock.
func (t *Tracker) agentStarted(name string, pid int, opening guestapi.Opening) {
	last := t.Turn
	if t.UnderWay() || t.Agent != name {
		last = guestapi.Turn{}
	}
	t.Agent, t.Conversation, t.PID, t.StartTime = name, "", pid, proc.StartTime(pid)
	if opening.Prompted {
		t.promptSent(opening.Message)
	} else if t.PromptDeadline = (time.Time{}); last != t.Turn {
		t.set(last)
	}
}

// promptSent needs the lock.
func (t *Tracker) promptSent(message string) {
	t.Message = message
	t.unconfirmed = (guestapi.Turn{})
	if t.State != guestapi.Working || t.Conversation == "" {
		t.PromptDeadline = time.Now().Add(promptTimeout)
	}
	t.set(guestapi.Turn{State: guestapi.Working})
}

func (t *Tracker) handleHook(_ context.Context, h hookEvent) (none link.None, _ error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	// An agent may run another as a tool.
	if t.UnderWay() && t.PromptDeadline.IsZero() && t.Conversation != h.Conversation && t.alive() {
		return none, nil
	}
	if t.isLate(h) {
		return none, nil
	}
	if h.PID != 0 {
		t.PID, t.StartTime = h.PID, proc.StartTime(h.PID)
	}
	t.Agent = h.Agent
	t.unconfirmed = guestapi.Turn{}
	if h.State == "" {
		return none, nil
	}
	unchanged := h.State == guestapi.Working && t.State == guestapi.Working && t.PromptDeadline.IsZero()
	t.Conversation = h.Conversation
	t.Transcript = h.Transcript
	t.TurnID = h.TurnID
	t.PromptDeadline = time.Time{}
	if !unchanged {
		t.set(h.Turn)
	}
	return none, nil
}

// isLate reports whether a hook would resume a turn that has ended. It needs the lock.
// The agent's files are not read for the turn that is under way.
func (t *Tracker) isLate(h hookEvent) bool {
	present := t.UnderWay() && t.PromptDeadline.IsZero() && t.TurnID == h.TurnID
	if present || h.State != guestapi.Working {
		return false
	}
	a, err := agent.Find(h.Agent)
	return err == nil && a.IsLate != nil && a.IsLate(h.Signal)
}

func (t *Tracker) handleExit(_ context.Context, e exitEvent) (none link.None, _ error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	_, hookless := agent.Find(e.Session)
	switch {
	case e.Session != t.Agent || !t.UnderWay():
	case e.Code != 0:
		t.set(guestapi.Turn{State: guestapi.Broken, Result: fmt.Sprintf("%s exited with code %d.\n%s", e.Session, e.Code, e.Screen)})
	case hookless != nil:
		t.set(guestapi.Turn{State: guestapi.Finished, Result: e.Screen})
	}
	return none, nil
}

// Run looks at the agent during each turn, and does nothing between them.
func (t *Tracker) Run(ctx context.Context) error {
	for {
		var next <-chan time.Time
		begun := t.wake
		if t.poll() {
			next = time.After(pollInterval)
			begun = nil
		}
		select {
		case <-ctx.Done():
			return nil
		case <-begun:
		case <-next:
		}
	}
}

// poll reports whether a turn is still under way.
func (t *Tracker) poll() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.UnderWay() {
		return false
	}
	var found guestapi.Turn
	a, hookless := agent.Find(t.Agent)
	if hookless == nil && a.Glance != nil && t.PromptDeadline.IsZero() {
		found = a.Glance(t.Signal)
	}
	switch {
	case found.State == guestapi.Broken:
	case !t.alive():
		found = guestapi.Turn{State: guestapi.Broken, Result: t.Agent + " ended in the middle of its turn."}
	case hookless == nil && !t.PromptDeadline.IsZero() && time.Now().After(t.PromptDeadline):
		found = guestapi.Turn{State: guestapi.NeedsYou, Question: "It has not taken up its prompt. Attach to see why."}
	}
	if found.State != "" && found == t.unconfirmed {
		t.set(found)
	}
	t.unconfirmed = found
	return t.UnderWay()
}
