package repoapi

import "agentbox/internal/link"

const (
	OpPrepareCheckpoint link.Op[link.None, CheckpointPlan] = "bequeath"
	OpStatHash          link.Op[link.None, string]         = "seal"
)

// CheckpointPlan is what a checkpoint of a workspace passes on.
type CheckpointPlan struct {
	// Omit lists the paths in the box that are this box's own, or secret.
	Omit [][]byte `json:"omit"`
	// EnvFiles are those among them that the user may miss, relative to the workspace.
	EnvFiles []string `json:"envFiles,omitempty"`
	// Known maps each repository's path to commits that need not be sent again.
	Known map[string][]string `json:"known,omitempty"`
	// StatHash is of the tracked files that stay, from before they were read.
	StatHash string `json:"seal,omitempty"`
}

const (
	OpCloneOut link.Op[bool, link.None]           = "twin-out"
	OpCloneIn  link.Op[[]BranchRename, link.None] = "twin-in"
)

// BranchRename tells a twin's workspace what one of its repositories is called now.
type BranchRename struct {
	Path  string `json:"path"`
	Plain bool   `json:"plain,omitempty"`
	From  string `json:"from"`
	To    string `json:"to"`
}
