package guestapi

import (
	"strings"

	"agentbox/internal/link"
)

// The operations on an agent's turns.
const (
	// CurrentTurn says where the box's agent stands.
	CurrentTurn link.Op[link.None, Turn] = "turn"
	// Tell types the Message on its stream into an agent that is open, unless it has had that one.
	Tell link.Op[link.None, link.None] = "tell"
)

// TurnChanged is the route on which the guest tells the relay to ask for the CurrentTurn.
const TurnChanged = "/events/turn"

// Limits on what a Turn holds, and on a Message, which may have to fit in one argument of a program.
const (
	MaxResult   = 4 << 10
	MaxQuestion = 1 << 10
	MaxMessage  = 100 << 10
)

// TurnState is what an agent is doing.
type TurnState string

// The states of an agent.
const (
	// Idle is one that has had no prompt yet.
	Idle     TurnState = "idle"
	Working  TurnState = "working"
	NeedsYou TurnState = "needs-you"
	Finished TurnState = "done"
	Broken   TurnState = "failed"
)

// Dialog is something on an agent's screen that waits for a key.
type Dialog string

// The kinds of dialog.
const (
	PermissionDialog Dialog = "permission"
	QuestionDialog   Dialog = "question"
)

// Turn is where an agent stands, as its hooks have told.
type Turn struct {
	// Serial grows with each change.
	Serial int64     `json:"serial,omitempty"`
	State  TurnState `json:"state,omitempty"`
	// Result is the agent's last message, or why it failed.
	Result   string `json:"result,omitempty"`
	Question string `json:"question,omitempty"`
	Dialog   Dialog `json:"dialog,omitempty"`
	// Message is the id of the last one that it was given.
	Message string `json:"message,omitempty"`
}

// UnderWay reports whether the agent is at work, or has stopped at a dialog.
func (t Turn) UnderWay() bool { return t.State == Working || t.Dialog != "" }

// Clipped returns the turn within its limits. Of a long result it keeps both ends, since a question comes last.
func (t Turn) Clipped() Turn {
	t.Result, t.Question, t.Message = clip(t.Result, MaxResult), clip(t.Question, MaxQuestion), clip(t.Message, 64)
	if t.Dialog != PermissionDialog && t.Dialog != QuestionDialog {
		t.Dialog = ""
	}
	switch t.State {
	case Working, NeedsYou, Finished, Broken:
	default:
		t.State = Idle
	}
	return t
}

func clip(s string, limit int) string {
	const gap = "\n…\n"
	s = strings.TrimSpace(s)
	if len(s) > limit {
		half := (limit - len(gap)) / 2
		s = s[:half] + gap + s[len(s)-half:]
	}
	return strings.ToValidUTF8(s, "")
}

// Message is a prompt for the agent in a tmux session, or a yes to its permission dialog.
type Message struct {
	ID      string `json:"id"`
	Session string `json:"session"`
	Text    string `json:"text,omitempty"`
	// Approves is the Serial of the turn that has the dialog.
	Approves int64 `json:"approves,omitempty"`
}

// Opening says that a Session runs an agent.
type Opening struct {
	// Prompted is set if it starts work at once, and Message if that is on a queued one.
	Prompted bool   `json:"prompted,omitempty"`
	Message  string `json:"message,omitempty"`
}
