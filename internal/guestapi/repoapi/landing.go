package repoapi

import (
	"slices"

	"agentbox/internal/git"
	"agentbox/internal/link"
	"agentbox/internal/text"
)

// RepoRefs is a repository in the box, and refs that it has for the host.
type RepoRefs struct {
	// GitDir is where in the box the objects are.
	GitDir string `json:"gitDir"`
	// Refs are named as they will be under the repository's prefix on the host.
	Refs map[string]string `json:"refs"`
	// LFS lists the large files in the repository's store.
	LFS []string `json:"lfs,omitempty"`
}

// LFSRequest asks for one large file.
type LFSRequest struct {
	GitDir string `json:"gitDir"`
	ID     string `json:"id"`
}

const OpBranches link.Op[string, RepoRefs] = "branches"

const OpUploadPack link.Op[string, link.None] = "upload-pack"

const OpLFSObject link.Op[LFSRequest, link.None] = "lfs-object"

const OpLFSObjects link.Op[string, []string] = "lfs-objects"

// A box's commit could name, by its id alone, an object that only the host has, such as one of a stash.
// A push would then publish it. So a box has to send each object that it names, unless it has been given it or can fetch it.

// OpSendObjects reads ids from its stream, and answers with a pack of them. Its argument is a git directory in the box.
const OpSendObjects link.Op[string, link.None] = "send-objects"

// OpPrivateAmong reads a list of NamedObject from its stream, and answers with ids. Its argument is a git directory in the box.
const OpPrivateAmong link.Op[string, []string] = "private-among"

// NamedObject is a new object, and a path that it has.
type NamedObject struct {
	ID   string     `json:"id"`
	Name text.Exact `json:"name"`
}

const OpResend link.Op[ResendRequest, link.None] = "resend"

// ResendRequest names the repository by its path in the workspace.
type ResendRequest struct {
	Path    string      `json:"path"`
	Commits CommitRange `json:"commits"`
}

const OpLargestCommitted link.Op[CommitRange, LargestFile] = "largest-committed"

// CommitRange selects the objects of a repository in the box that Want leads to and Have does not.
type CommitRange struct {
	GitDir string   `json:"gitDir"`
	Want   []string `json:"want"`
	Have   []string `json:"have"`
}

// Revisions is the range as input for `git rev-list --stdin`.
func (r CommitRange) Revisions() []string { return slices.Concat(r.Want, git.Excluded(r.Have...)) }

// LargestFile names the largest file that a snapshot or a landing would have to send.
type LargestFile struct {
	Name text.Exact `json:"name"`
	Size int64      `json:"size"`
}

const OpUnpushed link.Op[UnpushedRequest, []Unpushed] = "unpushed-submodules"

type UnpushedRequest struct {
	Path   string `json:"path"`
	Commit string `json:"commit"`
	Remote string `json:"remote"`
}

// Unpushed is a submodule with commits that a push would point at, and that none of its remotes has.
type Unpushed struct {
	// Path is relative to the repository that is pushed.
	Path    string   `json:"path"`
	Commits []string `json:"commits"`
}
