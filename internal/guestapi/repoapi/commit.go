package repoapi

import (
	"agentbox/internal/link"
	"agentbox/internal/text"
)

// The stream of each has a line of JSON, and then a pack. The argument is a repository's path.
const (
	OpCommit   link.Op[string, string]    = "commit"
	OpHostHead link.Op[string, link.None] = "host-head"
)

// HostRef is where SendHead puts the host's HEAD in a box.
const HostRef = "refs/host/HEAD"

// NewCommit is a commit for a box to make, of a tree that the host has chosen.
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
