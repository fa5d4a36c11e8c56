package repoapi

import (
	"cmp"

	"agentbox/internal/link"
	"agentbox/internal/text"
)

// A saved box is restored with SendArchive, then SendObjects for each of its repositories, and last FinishRestore.
const (
	OpUnarchive    link.Op[link.None, link.None]      = "unarchive"
	OpObjects      link.Op[ObjectsRequest, link.None] = "objects"
	OpPutLFSObject link.Op[LFSRequest, link.None]     = "put-lfs-object"
	OpFinish       link.Op[link.None, []text.Exact]   = "finish-restore"
)

type ObjectsRequest struct {
	GitDir string `json:"gitDir"`
	// Shallow is where the host's own history ends.
	Shallow []string `json:"shallow,omitempty"`
	Partial bool     `json:"partial,omitempty"`
}

// RestoredRepo says how a teleported repository is to differ from what was saved.
type RestoredRepo struct {
	Path string `json:"path"`
	// Branch is the box's own, and OldBranch what that was called.
	OldBranch string `json:"oldBranch"`
	Branch    string `json:"branch"`
	// Carried names the files that are about to be carried into it.
	Carried []text.Exact `json:"carried,omitempty"`
}

// A box of which only refs were saved is made from a Capture of its starts, and then a Rebuild of each repository.
const (
	OpOpenRepo link.Op[RepoPlace, RepoFolders] = "open-repo"
	OpCheckOut link.Op[RepoFolders, link.None] = "check-out-saved"
)

// RepoPlace is a teleported repository, or one to make at MadeAt.
type RepoPlace struct {
	Owner  string     `json:"owner"`
	MadeAt text.Exact `json:"madeAt,omitempty"`
	SHA256 bool       `json:"sha256,omitempty"`
}

type RepoFolders struct {
	Dir    string `json:"dir"`
	GitDir string `json:"gitDir"`
}

// Rebuild is a repository's state, in commits that the host has.
type Rebuild struct {
	// Refs have their full names.
	Refs map[string]string `json:"refs"`
	// Head is empty if there was no commit. Branch is the one that it is on, if any.
	Head   string `json:"head,omitempty"`
	Branch string `json:"branch,omitempty"`
	// Work and Staged hold the files and the index, where they differ from Head.
	Work   string `json:"work,omitempty"`
	Staged string `json:"staged,omitempty"`
	// Stashes are in the order of `git stash list`.
	Stashes []string `json:"stashes,omitempty"`
}

// FilesCommit is the commit that holds the work tree's files, if any does.
func (r Rebuild) FilesCommit() string { return cmp.Or(r.Work, r.Head) }
