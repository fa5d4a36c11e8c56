package guest

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"agentbox/internal/agent"
	"agentbox/internal/guestapi"
	"agentbox/internal/link"
)

const (
	turnFile = link.StateDir + "/turn.json"
	// glancePause is how often a turn is checked for an end that no hook tells of.
	glancePause = 500 * time.Millisecond
	// uptakeWait is how long an agent may take to begin on a prompt.
	uptakeWait = 2 * time.Minute
)

// turns follows the box's agent.
type turns struct {
	changed func()
	// begun wakes follow, which sleeps between turns.
	begun chan struct{}

	mu sync.Mutex
	turnRecord
	// suspicion is what the last glance found. It counts when the next finds it too, with no hook in between.
	suspicion guestapi.Turn
}

// turnRecord outlives the main process.
type turnRecord struct {
	agent.Signal
	Agent string `json:"agent"`
	// Born tells the agent's process from a later one with its id.
	Born string `json:"born"`
	// Due is when a prompt that has been given must have been taken up.
	Due time.Time `json:"due,omitzero"`
}

func newTurns(ops link.Ops, changed func()) *turns {
	t := &turns{changed: changed, begun: make(chan struct{}, 1)}
	if err := readJSON(turnFile, &t.turnRecord); err != nil {
		slog.Warn("the agent's state is forgotten", "error", err)
	}
	guestapi.CurrentTurn.Handle(ops, func(context.Context, link.None) (guestapi.Turn, error) { return t.current(), nil })
	guestapi.Tell.HandleStream(ops, t.tell)
	opHook.Handle(ops, t.hear)
	opExit.Handle(ops, t.exited)
	return t
}

func (t *turns) current() guestapi.Turn {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.Turn
}

func (t *turns) alive() bool { return t.Born != "" && birth(t.PID) == t.Born }

// set needs the lock. A serial from the clock stays ahead of the host's even if the file is lost.
func (t *turns) set(turn guestapi.Turn) {
	turn.Serial = max(t.Serial+1, time.Now().UnixMilli())
	turn.Message = t.Message
	t.Turn = turn.Clipped()
	data, err := json.Marshal(t.turnRecord)
	if err == nil {
		err = replaceFile(turnFile, data)
	}
	if err != nil {
		slog.Warn("keep the agent's state", "error", err)
	}
	select {
	case t.begun <- struct{}{}:
	default:
	}
	go t.changed()
}

// opened notes an agent that has been started as the process pid. It needs the lock.
func (t *turns) opened(name string, pid int, opening guestapi.Opening) {
	last := t.Turn
	if t.UnderWay() || t.Agent != name {
		last = guestapi.Turn{}
	}
	t.Agent, t.Conversation, t.PID, t.Born = name, "", pid, birth(pid)
	if opening.Prompted {
		t.prompted(opening.Message)
	} else if t.Due = (time.Time{}); last != t.Turn {
		t.set(last)
	}
}

// prompted needs the lock.
func (t *turns) prompted(message string) {
	t.Message = message
	t.suspicion = (guestapi.Turn{})
	if t.State != guestapi.Working || t.Conversation == "" {
		t.Due = time.Now().Add(uptakeWait)
	}
	t.set(guestapi.Turn{State: guestapi.Working})
}

func (t *turns) hear(_ context.Context, h hook) (none link.None, _ error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	// An agent may run another as a tool.
	if t.UnderWay() && t.Due.IsZero() && t.Conversation != h.Conversation && t.alive() {
		return none, nil
	}
	if t.isLate(h) {
		return none, nil
	}
	if h.PID != 0 {
		t.PID, t.Born = h.PID, birth(h.PID)
	}
	t.Agent = h.Agent
	t.suspicion = guestapi.Turn{}
	if h.State == "" {
		return none, nil
	}
	unchanged := h.State == guestapi.Working && t.State == guestapi.Working && t.Due.IsZero()
	t.Conversation = h.Conversation
	t.Transcript = h.Transcript
	t.TurnID = h.TurnID
	t.Due = time.Time{}
	if !unchanged {
		t.set(h.Turn)
	}
	return none, nil
}

// isLate reports whether a hook would resume a turn that has ended. It needs the lock.
// The agent's files are not read for the turn that is under way.
func (t *turns) isLate(h hook) bool {
	present := t.UnderWay() && t.Due.IsZero() && t.TurnID == h.TurnID
	if present || h.State != guestapi.Working {
		return false
	}
	a, err := agent.Find(h.Agent)
	return err == nil && a.IsLate != nil && a.IsLate(h.Signal)
}

func (t *turns) exited(_ context.Context, e exit) (none link.None, _ error) {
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

// follow looks at the agent during each turn, and does nothing between them.
func (t *turns) follow(ctx context.Context) error {
	for {
		var next <-chan time.Time
		begun := t.begun
		if t.glance() {
			next = time.After(glancePause)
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

// glance reports whether a turn is still under way.
func (t *turns) glance() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.UnderWay() {
		return false
	}
	var found guestapi.Turn
	a, hookless := agent.Find(t.Agent)
	if hookless == nil && a.Glance != nil && t.Due.IsZero() {
		found = a.Glance(t.Signal)
	}
	switch {
	case found.State == guestapi.Broken:
	case !t.alive():
		found = guestapi.Turn{State: guestapi.Broken, Result: t.Agent + " ended in the middle of its turn."}
	case hookless == nil && !t.Due.IsZero() && time.Now().After(t.Due):
		found = guestapi.Turn{State: guestapi.NeedsYou, Question: "It has not taken up its prompt. Attach to see why."}
	}
	if found.State != "" && found == t.suspicion {
		t.set(found)
	}
	t.suspicion = found
	return t.UnderWay()
}
