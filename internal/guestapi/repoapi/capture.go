package repoapi

import (
	"archive/tar"
	"io/fs"

	"agentbox/internal/git"
	"agentbox/internal/link"
)

const (
	// OpRestore reads a capture from its stream, and rebuilds it in the workspace.
	OpRestore link.Op[link.None, []RestoreResult] = "restore"
	// OpHistory reads an OlderHistory as a line of JSON, and then a pack.
	OpHistory link.Op[link.None, link.None] = "older-history"
)

// A capture is a tar stream. For each repository, outermost first, it holds the manifest and then entries under the
// three prefixes. The end entry lets the box tell a complete stream from a dropped link.
const (
	EntryManifest = "manifest"
	PrefixList    = "list/"
	PrefixGit     = "git/"
	PrefixWork    = "work/"
	EntryEnd      = "end"
)

// The files in the box's git directory that hold the user's global ignore rules and attributes.
const (
	UserExcludes   = "agentbox/ignore"
	UserAttributes = "agentbox/attributes"
)

// StartUpstream is the section of the box's git configuration that keeps the upstream which its branch began with.
const StartUpstream = "agentbox.start"

// DefaultUmask is used for a checkout unless most of the host's files suggest another.
const DefaultUmask fs.FileMode = 0o022

// Manifest describes one repository of a capture.
type Manifest struct {
	Path   string `json:"path"`
	Plain  bool   `json:"plain,omitempty"`
	SHA256 bool   `json:"sha256,omitempty"`
	Branch string `json:"branch"`
	Start  string `json:"start,omitempty"`

	Config  git.Config        `json:"config"`
	Refs    map[string]string `json:"refs,omitempty"`
	Symrefs map[string]string `json:"symrefs,omitempty"`
	Shallow []string          `json:"shallow,omitempty"`
	// HistoryOnly is set if nothing is staged, so that the pack holds no uncommitted file.
	HistoryOnly bool `json:"historyOnly,omitempty"`
	// Files holds the content of small files in the git directory, by name.
	Files map[string][]byte `json:"files,omitempty"`

	Partial bool `json:"partial,omitempty"`
	// Borrow is the folder in the box that holds the host's objects.
	Borrow string `json:"borrow,omitempty"`
	// Intact is set if no tracked file changed while the box's checkpoint was taken, so that git need not read them.
	Intact bool `json:"intact,omitempty"`
	// Umask applies to the files that the box checks out.
	Umask fs.FileMode `json:"umask"`
	// Convert makes the checkout apply filters and line endings. Otherwise files get the exact bytes of their blobs.
	Convert bool `json:"convert,omitempty"`
	LFS     bool `json:"lfs,omitempty"`
	// Filters names the host's git filters. A stored capture of format version 1 has more in RequiredFilters.
	Filters         []string `json:"filters,omitempty"`
	RequiredFilters []string `json:"requiredFilters,omitempty"`
	// Scanned is when the host read the status, in seconds since 1970.
	Scanned int64 `json:"scanned,omitempty"`
}

// Lists holds the records about individual files, by the name of their list. A path can be any bytes, so each record
// ends in a NUL on the stream.
type Lists map[string][]string

// The names of the lists.
const (
	ListIndex           = "index"            // entries, as --index-info reads them
	ListIntended        = "intended"         // the same, for those made by `git add -N`
	ListCheckout        = "checkout"         // paths to write from the index
	ListModes           = "modes"            // "PERMISSIONS PATH", for those whose mode the umask does not give
	ListSkipWorktree    = "skip-worktree"    // paths with that flag
	ListAssumeUnchanged = "assume-unchanged" // paths with that flag
	ListFilteredClean   = "filtered-clean"   // paths of clean files behind one of Filters
	ListCarried         = "carried"          // paths that carried files will be copied to
	ListStatus          = "status"           // the expected records of git status
)

// Add appends a record to a list.
func (l Lists) Add(name, record string) { l[name] = append(l[name], record) }

// WriteEntry adds an entry with this content to a tar stream.
func WriteEntry(archive *tar.Writer, name string, content []byte) error {
	if err := archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(content))}); err != nil {
		return err
	}
	_, err := archive.Write(content)
	return err
}

// RestoreResult is the box's report on one restored repository.
type RestoreResult struct {
	// Base is a commit of the files as they arrived.
	Base string `json:"base"`
	// Missing holds the expected status records that the box lacks, and Unexpected those that only the box has.
	Missing    [][]byte `json:"missing,omitempty"`
	Unexpected [][]byte `json:"unexpected,omitempty"`
}

// OlderHistory describes the pack of older commits, for a repository whose newest commits were sent first.
type OlderHistory struct {
	Path    string            `json:"path"`
	Tips    []string          `json:"tips"`
	Tags    map[string]string `json:"tags,omitempty"`
	Shallow []string          `json:"shallow,omitempty"`
	Partial bool              `json:"partial,omitempty"`
}
