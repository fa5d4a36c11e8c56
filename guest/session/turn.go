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
	"agentbox/internal/wait"
)

const (
	turnFile = link.StateDir + "/turn.json"
	// pollInterval is how often a turn is checked for an end that no hook reports.
	pollInterval = 500 * time.Millisecond
	// promptTimeout is how long an agent may take to start on a prompt.
	promptTimeout = 2 * time.Minute
)

// Tracker tracks the state of the agent's turn, from its hooks and by polling.
type Tracker struct {
	changed func()
	// wake wakes Run, which sleeps between turns.
	wake wait.Signal

	mu sync.Mutex
	turnRecord
	// unconfirmed is the state that the last poll found. It takes effect if the next poll agrees, with no hook in between.
	unconfirmed guestapi.Turn
}

// turnRecord is the state that is saved to disk, so that it survives a restart of the main process.
type turnRecord struct {
	agent.Signal
	Agent string `json:"agent"`
	// StartTime tells the agent's process from a later one with the same pid.
	StartTime string `json:"born"`
	// PromptDeadline is when the agent must have started on the prompt that it was sent. It is zero once a hook arrives.
	PromptDeadline time.Time `json:"due,omitzero"`
}

// NewTracker loads the saved state, and adds the operations on sessions and turns to ops, except StartSession.
// It calls changed after each change of the turn.
func NewTracker(ops link.Ops, changed func()) *Tracker {
	t := &Tracker{changed: changed, wake: wait.NewSignal()}
	if err := files.ReadJSON(turnFile, &t.turnRecord); err != nil {
		slog.Warn("load the agent's state", "error", err)
	}
	guestapi.CloseEnded.Handle(ops, closeEnded)
	guestapi.Sessions.Handle(ops, listSessions)
	guestapi.EndSessions.Handle(ops, endSessions)
	guestapi.CurrentTurn.Handle(ops, func(context.Context, link.None) (guestapi.Turn, error) { return t.current(), nil })
	guestapi.SendMessage.HandleStream(ops, t.sendMessage)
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

// set saves a new state and notifies the host. The caller holds the lock.
// The serial comes from the clock, so that it stays ahead of the host's even if the file is lost.
func (t *Tracker) set(turn guestapi.Turn) {
	turn.Serial = max(t.Serial+1, time.Now().UnixMilli())
	turn.Message = t.Message
	t.Turn = turn.Clipped()
	if err := files.WriteJSON(turnFile, t.turnRecord); err != nil {
		slog.Warn("save the agent's state", "error", err)
	}
	t.wake.Send()
	go t.changed()
}

// agentStarted records that an agent has started as the process pid. The caller holds the lock.
func (t *Tracker) agentStarted(name string, pid int, opening guestapi.AgentStart) {
	last := t.Turn
	if t.UnderWay() || t.Agent != name {
		last = guestapi.Turn{}
	}
	t.Agent = name
	t.Conversation = ""
	t.PID = pid
	t.StartTime = proc.StartTime(pid)
	if opening.Prompted {
		t.promptSent(opening.Message)
		return
	}
	t.PromptDeadline = time.Time{}
	if last != t.Turn {
		t.set(last)
	}
}

// promptSent begins a turn. The caller holds the lock.
func (t *Tracker) promptSent(message string) {
	t.Message = message
	t.unconfirmed = guestapi.Turn{}
	if t.State != guestapi.Working || t.Conversation == "" {
		t.PromptDeadline = time.Now().Add(promptTimeout)
	}
	t.set(guestapi.Turn{State: guestapi.Working})
}

func (t *Tracker) handleHook(_ context.Context, h hookEvent) (none link.None, _ error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	// Ignore the hooks of a second agent that this one runs as a tool.
	nested := t.turnStarted() && t.Conversation != h.Conversation && t.alive()
	if nested || t.isLate(h) {
		return none, nil
	}
	if h.PID != 0 {
		t.PID = h.PID
		t.StartTime = proc.StartTime(h.PID)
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

// turnStarted reports whether a turn is under way, and a hook has confirmed that the agent started on it.
func (r turnRecord) turnStarted() bool { return r.UnderWay() && r.PromptDeadline.IsZero() }

// isLate reports whether a hook belongs to a turn that has already ended.
// It reads the agent's files only for a hook that is not of the current turn.
func (r turnRecord) isLate(h hookEvent) bool {
	current := r.turnStarted() && r.TurnID == h.TurnID
	if current || h.State != guestapi.Working {
		return false
	}
	a, err := agent.Find(h.Agent)
	return err == nil && a.IsLate != nil && a.IsLate(h.Signal)
}

// hasHooks reports whether a session runs one of the known agents, which report their turns through hooks.
func hasHooks(session string) bool {
	_, err := agent.Find(session)
	return err == nil
}

func (t *Tracker) handleExit(_ context.Context, e exitEvent) (none link.None, _ error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if turn := t.afterExit(e); turn.State != "" {
		t.set(turn)
	}
	return none, nil
}

// afterExit returns the state that follows the exit of a session's program. It is empty if the state does not change.
func (r turnRecord) afterExit(e exitEvent) guestapi.Turn {
	switch {
	case e.Session != r.Agent || !r.UnderWay():
	case e.Code != 0:
		return guestapi.Turn{State: guestapi.TurnFailed, Result: fmt.Sprintf("%s exited with code %d.\n%s", e.Session, e.Code, e.Screen)}
	case !hasHooks(e.Session):
		return guestapi.Turn{State: guestapi.Finished, Result: e.Screen}
	}
	return guestapi.Turn{}
}

// Run polls the agent during each turn, and sleeps between turns, until ctx ends.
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

// poll checks for the end of a turn that no hook has reported. It returns whether the turn is still under way.
func (t *Tracker) poll() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.UnderWay() {
		return false
	}
	var found guestapi.Turn
	if a, err := agent.Find(t.Agent); err == nil && a.Poll != nil && t.PromptDeadline.IsZero() {
		found = a.Poll(t.Signal)
	}
	found = t.afterPoll(found, t.alive(), time.Now())
	if found.State != "" && found == t.unconfirmed {
		t.set(found)
	}
	t.unconfirmed = found
	return t.UnderWay()
}

// afterPoll returns the state that a poll suggests, given what the agent's own files say. It is empty for no change.
func (r turnRecord) afterPoll(fromFiles guestapi.Turn, alive bool, now time.Time) guestapi.Turn {
	overdue := !r.PromptDeadline.IsZero() && now.After(r.PromptDeadline)
	switch {
	case fromFiles.State == guestapi.TurnFailed:
	case !alive:
		return guestapi.Turn{State: guestapi.TurnFailed, Result: r.Agent + " ended in the middle of its turn."}
	case overdue && hasHooks(r.Agent):
		return guestapi.Turn{State: guestapi.NeedsYou, Question: "It has not started on its prompt. Attach to see why."}
	}
	return fromFiles
}
