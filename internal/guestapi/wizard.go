package guestapi

import (
	"agentbox/internal/link"
	"agentbox/internal/text"
)

// The operations that the set-up wizard needs.
const (
	// SetStatusLine shows a line below a tmux session for as long as the session lasts. Empty text removes it.
	SetStatusLine link.Op[StatusLine, link.None] = "status-line"
	// EndSession ends the named agent and its tmux session, if they exist, and resets the turn.
	EndSession link.Op[string, link.None] = "end-session"
	// OpenQuestion reports whether the agent's turn has ended with a question tool still unanswered.
	OpenQuestion link.Op[link.None, bool] = "open-question"
	// MarkCopied makes git overlook files that the host has too, for as long as they stay as they are now.
	// A pull or a checkout can then replace them.
	MarkCopied link.Op[CopiedFiles, link.None] = "mark-copied"
	// RefreshCopied returns once git sees every edit that has been made to those files.
	RefreshCopied link.Op[link.None, link.None] = "refresh-copied"
)

// StatusLine is the argument of SetStatusLine.
type StatusLine struct {
	Session string `json:"session"`
	Text    string `json:"text"`
}

// CopiedFiles is the argument of MarkCopied.
type CopiedFiles struct {
	// Names are relative to the workspace.
	Names []text.Exact `json:"names"`
	// Start, if set, is the commit that the box started from. Unpushed commits after it are undone if they change
	// only these files, since they would conflict with the user's own commit of them.
	Start string `json:"start,omitempty"`
}
