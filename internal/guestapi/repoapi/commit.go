package repoapi

import (
	"agentbox/internal/link"
	"agentbox/internal/text"
)

// OpCommit reads a NewCommit, and OpHostHead a HostHead, as a line of JSON that is followed by a pack. The argument is
// a repository's path in the workspace.
const (
	OpCommit   link.Op[string, string]    = "commit"
	OpHostHead link.Op[string, link.None] = "host-head"
)

// HostRef is the ref in a box at which OpHostHead stores the host's HEAD.
const HostRef = "refs/host/HEAD"

// NewCommit asks a box to commit a tree that the host has chosen.
type NewCommit struct {
	Tree string `json:"tree"`
	// Head is what the box's HEAD must still be, and Merging holds the other parents.
	Head    string   `json:"head"`
	Merging []string `json:"merging"`
	Message string   `json:"message"`
}

// HostHead is the commit that is checked out on the host.
type HostHead struct {
	Commit string `json:"commit"`
	// Stash names the uncommitted files that the box is to put in a stash.
	Stash []text.Exact `json:"stash"`
}
