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
	// MarkCopied hides agentbox.yaml from git while it is the file that the host has. A pull can then replace it.
	MarkCopied link.Op[CopiedFile, link.None] = "mark-copied"
	// RefreshCopied returns once git sees every edit that has been made to that file.
	RefreshCopied link.Op[link.None, link.None] = "refresh-copied"
)

// StatusLine is the argument of SetStatusLine.
type StatusLine struct {
	Session string `json:"session"`
	Text    string `json:"text"`
}

// CopiedFile is the argument of MarkCopied.
type CopiedFile struct {
	// SHA256 is the digest of the host's file.
	SHA256 string `json:"sha256"`
	// Start, if set, is the commit that the box started from. Unpushed commits after it are undone if they change
	// only this file, since they would conflict with the user's own commit of it.
	Start string `json:"start,omitempty"`
}
