package repoapi

import (
	"agentbox/internal/link"
	"agentbox/internal/privatefile"
	"agentbox/internal/text"
)

// The first two stream a pack to the host. OpPresent reads a list of names from its stream.
const (
	OpSnapshot link.Op[SnapshotRequest, SnapshotAnswer] = "snapshot-pack"
	OpBase     link.Op[BaseRequest, link.None]          = "base-pack"
	OpPresent  link.Op[string, []text.Exact]            = "present-files"
	OpLargest  link.Op[string, LargestFile]             = "largest-uncommitted"
)

// This file is the box's half of a look at its result. look_fetch.go is the host's.

// Snapshot is one repository of a box at one moment.
type Snapshot struct {
	// Head is empty before the first commit.
	Head string `json:"head,omitempty"`
	// Work is a commit of the files, which is Head if nothing is uncommitted.
	// It is empty for an inner repository that the box has removed.
	Work string `json:"work,omitempty"`
	// Merging holds the other parents of a merge that is not committed yet.
	Merging []string `json:"merging,omitempty"`
	// Rebasing is set during a rebase, and CommitsLeft unless that has stopped on its last commit.
	Rebasing    bool `json:"rebasing,omitempty"`
	CommitsLeft bool `json:"commitsLeft,omitempty"`
	// Unresolved names the files with a conflict that still have its markers.
	Unresolved []text.Exact `json:"unresolved,omitempty"`
	// Stashed names the files that a stash holds.
	Stashed []text.Exact `json:"stashed,omitempty"`
	// Nested names the repositories inside this one, whose files are not in Work.
	Nested []text.Exact `json:"nested,omitempty"`
	// Private names the uncommitted files that only their owner can read.
	Private []text.Exact `json:"private,omitempty"`
	// Unfiltered lists the files whose changes are not in Work.
	Unfiltered []Unfiltered `json:"unfiltered,omitempty"`
}

// Unfiltered is a file that is left as it was staged, because the host's filter did not convert it.
type Unfiltered struct {
	Name   text.Exact `json:"name"`
	Reason string     `json:"reason"`
}

type SnapshotRequest struct {
	Path string `json:"path"`
	// Have lists commits that the host has, with all that they lead to.
	Have []string `json:"have"`
	// Store puts the new objects and large files in the box's repository. Otherwise nothing lasts there.
	Store bool `json:"store,omitempty"`
}

// SnapshotAnswer also says where the repository's large files are.
type SnapshotAnswer struct {
	Snapshot
	GitDir string `json:"gitDir"`
}

type BaseRequest struct {
	Path  string `json:"path"`
	Base  string `json:"base"`
	Start string `json:"start"`
}

const OpIgnoredFiles link.Op[string, []IgnoredFile] = "loose-files"

// IgnoredFile is a small file that git ignores.
type IgnoredFile struct {
	Name    []byte `json:"name"`
	Content []byte `json:"content"`
}

// IsDownloadable picks the ignored files that can be downloaded by name.
func IsDownloadable(name string) bool { return privatefile.IsEnvFile(name) || name == "agentbox.yaml" }
