package repoapi

import (
	"archive/tar"
	"io/fs"

	"agentbox/internal/git"
	"agentbox/internal/link"
)

// The operations of a Workspace. A string argument is a repository's path in it, except for upload-pack.
const (
	OpRestore link.Op[link.None, []RestoreResult] = "restore"
	OpHistory link.Op[link.None, link.None]       = "older-history"
)

// A capture travels as a tar stream. For each repository, outermost first, it holds the manifest
// and then entries under the three prefixes. A last entry marks the end, since a link that drops
// would otherwise look like one.
const (
	EntryManifest = "manifest"
	PrefixList    = "list/"
	PrefixGit     = "git/"
	PrefixWork    = "work/"
	EntryEnd      = "end"
)

// Where the user's own rules for all repositories are kept in the box's git directory.
const (
	UserExcludes   = "agentbox/ignore"
	UserAttributes = "agentbox/attributes"
)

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
	// Files are small files of the git directory, by name.
	Files map[string][]byte `json:"files,omitempty"`

	Partial bool `json:"partial,omitempty"`
	// Borrow is the folder in the box that holds the host's objects.
	Borrow string `json:"borrow,omitempty"`
	// Intact is set if the files of the box's checkpoint are known to be what its list says.
	Intact bool `json:"intact,omitempty"`
	// Umask is the one with which files are checked out.
	Umask fs.FileMode `json:"umask"`
	// Convert has files checked out as git usually does, rather than as the bytes of their blobs.
	Convert bool `json:"convert,omitempty"`
	LFS     bool `json:"lfs,omitempty"`
	// Filters names the host's git filters. A stored capture of format version 1 has more in RequiredFilters.
	Filters         []string `json:"filters,omitempty"`
	RequiredFilters []string `json:"requiredFilters,omitempty"`
	// Scanned is when the host read the status, in seconds since 1970.
	Scanned int64 `json:"scanned,omitempty"`
}

func (m *Manifest) AddFile(name string, content []byte) {
	if m.Files == nil {
		m.Files = map[string][]byte{}
	}
	m.Files[name] = content
}

// Lists hold what is said about each file. Paths can be any bytes, so each record ends in a NUL.
type Lists map[string][]string

const (
	ListIndex           = "index"            // entries, as --index-info reads them
	ListIntended        = "intended"         // the same, for those made by `git add -N`
	ListCheckout        = "checkout"         // paths to write from the index
	ListModes           = "modes"            // "PERMISSIONS PATH", for those of them that are unusual
	ListSkipWorktree    = "skip-worktree"    // paths with that flag
	ListAssumeUnchanged = "assume-unchanged" // paths with that flag
	ListFilteredClean   = "filtered-clean"   // paths of clean files behind one of Filters
	ListCarried         = "carried"          // paths that the user's own files will be copied to
	ListStatus          = "status"           // what git status must say in the end
)

func (l Lists) Add(name, record string) { l[name] = append(l[name], record) }

func WriteEntry(archive *tar.Writer, name string, content []byte) error {
	if err := archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(content))}); err != nil {
		return err
	}
	_, err := archive.Write(content)
	return err
}

// RestoreResult is the box's account of one repository.
type RestoreResult struct {
	// Base is a commit of the files as they arrived.
	Base string `json:"base"`
	// Missing and Unexpected are the records by which the box's status differs from the captured one.
	Missing    [][]byte `json:"missing,omitempty"`
	Unexpected [][]byte `json:"unexpected,omitempty"`
}

// OlderHistory comes with the pack that completes a history whose tip came first.
type OlderHistory struct {
	Path    string            `json:"path"`
	Tips    []string          `json:"tips"`
	Tags    map[string]string `json:"tags,omitempty"`
	Shallow []string          `json:"shallow,omitempty"`
	Partial bool              `json:"partial,omitempty"`
}
