package repoapi

import "agentbox/internal/link"

const (
	// OpPrepareCheckpoint records which tracked files a checkpoint will keep, and lists what it must leave out.
	OpPrepareCheckpoint link.Op[link.None, CheckpointPlan] = "bequeath"
	// OpStatHash returns the current hash of those files' stat data, to compare with CheckpointPlan.StatHash.
	OpStatHash link.Op[link.None, string] = "seal"
)

// CheckpointPlan says what a checkpoint of a workspace leaves out, and what a box made from it will have.
type CheckpointPlan struct {
	// Omit lists the paths in the box to leave out: uncommitted work, secrets and state of this box.
	Omit [][]byte `json:"omit"`
	// EnvFiles lists the env files among them, relative to the workspace, so that the user can be told.
	EnvFiles []string `json:"envFiles,omitempty"`
	// Known maps each repository's path to commits that need not be sent again.
	Known map[string][]string `json:"known,omitempty"`
	// StatHash is a hash of the stat data of the tracked files that stay, taken before they were read.
	StatHash string `json:"seal,omitempty"`
}

const (
	// OpCloneOut streams an archive of the workspace. Its argument is true for a project without git.
	OpCloneOut link.Op[bool, link.None] = "twin-out"
	// OpCloneIn unpacks that archive in a new box, and renames the box's branch in each repository.
	OpCloneIn link.Op[[]BranchRename, link.None] = "twin-in"
)

// BranchRename tells a cloned box the new name of its branch in one repository.
type BranchRename struct {
	Path  string `json:"path"`
	Plain bool   `json:"plain,omitempty"`
	From  string `json:"from"`
	To    string `json:"to"`
	// KeepAt is set if From is a branch of the user's. The clone then has that branch too, at this commit.
	KeepAt string `json:"keepAt,omitempty"`
}
