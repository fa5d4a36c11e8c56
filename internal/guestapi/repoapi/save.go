package repoapi

import (
	"agentbox/internal/link"
	"agentbox/internal/text"
)

// The first two read a SaveRequest from their stream. OpArchive continues from the last OpCommitAll.
const (
	OpOmissions link.Op[link.None, FileReport] = "omissions"
	OpCommitAll link.Op[link.None, []RepoWork] = "holdings"
	OpArchive   link.Op[link.None, FileReport] = "archive"
)

// What a box's archive holds of ignored files, untouched clones and large untracked files, in all.
const (
	MaxIgnoredBytes = 256 << 20
	MaxIgnoredFiles = 20000
	// MaxNamed bounds the names in an Omission.
	MaxNamed = 20
)

// DependencyFolders hold other people's files, or built ones, and are far too large to search.
var DependencyFolders = []string{
	".git", "node_modules", "bower_components", ".pnpm-store", ".yarn", "vendor", ".bundle", ".venv", "venv", ".tox", "site-packages",
	"__pycache__", "target", ".next", ".nuxt", ".turbo", ".cache", ".gradle", ".terraform", "Pods",
}

// SaveRequest tells a box what the host knows of each teleported repository, by its path.
type SaveRequest struct {
	Repos map[string]HostRepo `json:"repos"`
	// Last is set if the box is being destroyed, and so may be changed to make it readable.
	Last bool `json:"last,omitempty"`
}

type HostRepo struct {
	Base   string `json:"base"`
	SHA256 bool   `json:"sha256,omitempty"`
	// Pinned are commits that the host's saved refs will keep in any case.
	Pinned []string `json:"pinned,omitempty"`
	// Private names the uncommitted files that only their owner can read on the host.
	Private []text.Exact `json:"private,omitempty"`
	// Filters names the host's git filters.
	Filters []string `json:"filters,omitempty"`
	// Filtered maps the tracked files that are behind one of those to its name.
	Filtered map[text.Exact]string `json:"filtered,omitempty"`
	// Gone is set if the host no longer has the repository.
	Gone bool `json:"gone,omitempty"`
}

// RepoWork is a repository in a box, with commits of all its work.
type RepoWork struct {
	// Owner is the path of the teleported repository that it is, or was made in.
	Owner string `json:"owner"`
	// MadeAt is where in the workspace it was made. It is empty for the teleported repository itself.
	MadeAt text.Exact `json:"madeAt,omitempty"`
	GitDir string     `json:"gitDir"`
	// Refs are named as they will be under its prefix on the host.
	Refs map[string]string `json:"refs"`
	// LFS lists the large files in its store, and Shallow the commits at which its history ends.
	LFS     []string `json:"lfs,omitempty"`
	Shallow []string `json:"shallow,omitempty"`
	// Private names the files that were carried in, or that only their owner could read when they arrived.
	Private []text.Exact `json:"private,omitempty"`
}

// The names under which a Holding has what is not a branch or a tag.
const (
	WorkRef      = "work"
	StashRefs    = "stashes/"
	WorktreeRefs = "worktrees/"
	AutostashRef = "autostash"
	// StagedSubject is the message of the parent of WorkRef that holds the index.
	StagedSubject = "Staged work"
)

// Reason says why something is not saved.
type Reason string

// The reasons.
const (
	Dependencies Reason = "dependencies"
	OverLimit    Reason = "over-limit"
	Unreadable   Reason = "unreadable"
	Carried      Reason = "carried"
)

// Omission is what is not saved for one reason. The box chooses the names, which are relative to the workspace.
type Omission struct {
	Reason Reason       `json:"reason"`
	Names  []text.Exact `json:"names"`
	Count  int          `json:"count"`
	Size   int64        `json:"size,omitempty"`
}

// FileReport is a box's account of its archive.
type FileReport struct {
	Omitted []Omission `json:"omitted,omitempty"`
	// CarriedChanged names the carried files that the box has changed or removed.
	CarriedChanged []text.Exact `json:"carriedChanged,omitempty"`
}
