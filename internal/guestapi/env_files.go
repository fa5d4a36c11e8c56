package guestapi

import (
	"agentbox/internal/link"
	"agentbox/internal/text"
)

// RefreshEnv writes and removes env files in the workspace, and returns an outcome for each. Its stream holds a JSON
// list of EnvChange, and straight after it an archive as for Carry.
const RefreshEnv link.Op[link.None, []EnvOutcome] = "refresh-env"

// EnvChange is what the host wants of one env file.
type EnvChange struct {
	// Name is relative to the workspace.
	Name text.Exact `json:"name"`
	// Digest is the SHA-256 of the file in the archive. If it is empty, the file is to be removed.
	Digest string `json:"digest,omitempty"`
	// Given has the digest of each version that the box has had from the host. Any other content is the box's own.
	Given []string `json:"given,omitempty"`
	// Force replaces the box's own content too.
	Force bool `json:"force,omitempty"`
}

// EnvOutcome is what became of an EnvChange.
type EnvOutcome string

// The outcomes of an EnvChange. EnvKept means that the box has its own content there, which was left alone.
const (
	EnvAdded   EnvOutcome = "added"
	EnvUpdated EnvOutcome = "updated"
	EnvRemoved EnvOutcome = "removed"
	EnvSame    EnvOutcome = "same"
	EnvKept    EnvOutcome = "kept"
)
