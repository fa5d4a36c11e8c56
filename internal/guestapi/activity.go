package guestapi

import (
	"time"

	"agentbox/internal/link"
)

// Idleness reports how long the box has been idle. Calling it does not count as activity.
const Idleness link.Op[IdleRequest, Activity] = "idleness"

// IdleRequest names the tmux sessions whose screens do not show whether they are busy.
type IdleRequest struct {
	// Headless is a session that is busy for as long as its program runs.
	Headless string `json:"headless,omitempty"`
	// UnknownAgent is the session of an unknown agent, which is busy while its program has a child process.
	UnknownAgent string `json:"unfamiliar,omitempty"`
}

// Activity is what a box is doing. Its services do not count.
type Activity struct {
	// Idle is the time since a program worked or drew, a task ran, or a terminal or a port was in use.
	Idle time.Duration `json:"idle"`
	// Sessions has each tmux session, and whether its program is busy.
	Sessions map[string]bool `json:"sessions"`
	// Job is set while a headless agent runs outside tmux.
	Job bool `json:"job,omitempty"`
}
