package repoapi

import (
	"agentbox/internal/link"
	"agentbox/internal/privatefile"
	"agentbox/internal/text"
)

// OpSnapshot streams a pack of a repository's current files, and OpBase one of the files as they were teleported.
// OpPresent reads names from its stream, and returns those that are files. OpLargest finds the largest uncommitted
// file. A string argument is a repository's path in the workspace.
const (
	OpSnapshot link.Op[SnapshotRequest, SnapshotAnswer] = "snapshot-pack"
	OpBase     link.Op[BaseRequest, link.None]          = "base-pack"
	OpPresent  link.Op[string, []text.Exact]            = "present-files"
	OpLargest  link.Op[string, LargestFile]             = "largest-uncommitted"
)

// Snapshot is the state of one repository in a box, with its current files as a commit.
type Snapshot struct {
	// Head is empty before the first commit.
	Head string `json:"head,omitempty"`
	// Work is a commit of the files, which is Head if nothing is uncommitted.
	// It is empty for an inner repository that the box has removed.
	Work string `json:"work,omitempty"`
	// Merging holds the other parents of a merge that is not committed yet.
	Merging []string `json:"merging,omitempty"`
	// Rebasing is set during a rebase. CommitsLeft is set if that rebase has more commits to apply.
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

// SnapshotRequest asks for a Snapshot of the repository at Path.
type SnapshotRequest struct {
	Path string `json:"path"`
	// Have lists commits whose history the host has, and which the pack leaves out.
	Have []string `json:"have"`
	// Store keeps the new objects and large files in the box's repository. Otherwise they go to a temporary folder.
	Store bool `json:"store,omitempty"`
}

// SnapshotAnswer is a Snapshot, and the git directory that holds its large files.
type SnapshotAnswer struct {
	Snapshot
	GitDir string `json:"gitDir"`
}

// BaseRequest asks for a pack of the commit Base, without the history of Start.
type BaseRequest struct {
	Path  string `json:"path"`
	Base  string `json:"base"`
	Start string `json:"start"`
}

// OpIgnoredFiles reads the ignored files that IsDownloadable accepts, in the repository at a path in the workspace.
const OpIgnoredFiles link.Op[string, []IgnoredFile] = "loose-files"

// IgnoredFile is a small file that git ignores.
type IgnoredFile struct {
	Name    []byte `json:"name"`
	Content []byte `json:"content"`
}

// IsDownloadable reports whether an ignored file can be downloaded: an env file, or agentbox.yaml.
func IsDownloadable(name string) bool { return privatefile.IsEnvFile(name) || name == "agentbox.yaml" }
