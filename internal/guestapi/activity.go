package guestapi

import (
	"time"

	"agentbox/internal/link"
)

// Idleness reports how long the box has had nothing to do. Asking does not count as something.
const Idleness link.Op[IdleRequest, Activity] = "idleness"

// IdleRequest names tmux sessions whose screens say nothing about whether they are at work.
type IdleRequest struct {
	// Headless works for as long as its program runs.
	Headless string `json:"headless,omitempty"`
	// Unfamiliar works while its program has started any other.
	Unfamiliar string `json:"unfamiliar,omitempty"`
}

// Activity is what a box is doing. Its services do not count.
type Activity struct {
	// Idle is the time since a program worked or drew, a task ran, or a terminal or a port was in use.
	Idle time.Duration `json:"idle"`
	// Sessions has each tmux session, and whether its program is at work.
	Sessions map[string]bool `json:"sessions"`
	// Job is set while a headless agent runs outside tmux.
	Job bool `json:"job,omitempty"`
}
