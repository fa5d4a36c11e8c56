package repoapi

import (
	"slices"

	"agentbox/internal/git"
	"agentbox/internal/link"
	"agentbox/internal/text"
)

// RepoRefs lists the refs and large files of one repository in the box.
type RepoRefs struct {
	// GitDir is the path of the git directory in the box.
	GitDir string `json:"gitDir"`
	// Refs are named as they will be under the repository's prefix on the host.
	Refs map[string]string `json:"refs"`
	// LFS lists the large files in the repository's store.
	LFS []string `json:"lfs,omitempty"`
}

// LFSRequest names one large file in the LFS store of a git directory in the box.
type LFSRequest struct {
	GitDir string `json:"gitDir"`
	ID     string `json:"id"`
}

// OpBranches lists HEAD and the branches of the repository at a path in the workspace.
const OpBranches link.Op[string, RepoRefs] = "branches"

// OpUploadPack connects its stream to `git upload-pack` for a git directory in the box.
const OpUploadPack link.Op[string, link.None] = "upload-pack"

// OpLFSObject streams the content of one large file to the host.
const OpLFSObject link.Op[LFSRequest, link.None] = "lfs-object"

// OpLFSObjects lists the ids of the large files in a git directory in the box.
const OpLFSObjects link.Op[string, []string] = "lfs-objects"

// OpSendObjects reads object ids from its stream, and writes a pack of them. Its argument is a git directory in the
// box.
const OpSendObjects link.Op[string, link.None] = "send-objects"

// OpPrivateAmong reads a list of NamedObject from its stream, and returns the ids of those that hold private files.
// Its argument is a git directory in the box.
const OpPrivateAmong link.Op[string, []string] = "private-among"

// NamedObject is an object's id with one of its paths.
type NamedObject struct {
	ID   string     `json:"id"`
	Name text.Exact `json:"name"`
}

// OpResend streams a pack of commits that landed earlier and that the host has since lost.
const OpResend link.Op[ResendRequest, link.None] = "resend"

// ResendRequest selects commits in the repository at Path in the workspace.
type ResendRequest struct {
	Path    string      `json:"path"`
	Commits CommitRange `json:"commits"`
}

// OpLargestCommitted finds the largest file in a range of commits.
const OpLargestCommitted link.Op[CommitRange, LargestFile] = "largest-committed"

// CommitRange selects the objects of a repository in the box that Want leads to and Have does not.
type CommitRange struct {
	GitDir string   `json:"gitDir"`
	Want   []string `json:"want"`
	Have   []string `json:"have"`
}

// Revisions is the range as input for `git rev-list --stdin`.
func (r CommitRange) Revisions() []string { return slices.Concat(r.Want, git.Excluded(r.Have...)) }

// LargestFile is the file to name in an error about the quota.
type LargestFile struct {
	Name text.Exact `json:"name"`
	Size int64      `json:"size"`
}

// OpUnpushed lists the submodules that would have to be pushed before a commit is.
const OpUnpushed link.Op[UnpushedRequest, []Unpushed] = "unpushed-submodules"

// UnpushedRequest describes a push of Commit to Remote, from the repository at Path.
type UnpushedRequest struct {
	Path   string `json:"path"`
	Commit string `json:"commit"`
	Remote string `json:"remote"`
}

// Unpushed is a submodule whose Commits a push refers to, but none of its remotes has.
type Unpushed struct {
	// Path is relative to the repository that is pushed.
	Path    string   `json:"path"`
	Commits []string `json:"commits"`
}
