package guestapi

import "agentbox/internal/link"

// The operations that the set-up wizard needs.
const (
	// SetStatusLine shows a line below a tmux session for as long as the session lasts. Empty text removes it.
	SetStatusLine link.Op[StatusLine, link.None] = "status-line"
	// EndSession ends the named agent and its tmux session, if they exist, and resets the turn.
	EndSession link.Op[string, link.None] = "end-session"
	// OpenQuestion reports whether the agent's turn has ended with a question tool still unanswered.
	OpenQuestion link.Op[link.None, bool] = "open-question"
)

// CopiedFileSetting is a git setting in a wizard's box. It holds the SHA-256 of the agentbox.yaml that the host has got from it.
const CopiedFileSetting = "agentbox.copiedfile"

// StatusLine is the argument of SetStatusLine.
type StatusLine struct {
	Session string `json:"session"`
	Text    string `json:"text"`
}
