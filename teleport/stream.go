package teleport

import (
	"io/fs"

	"agentbox/internal/git"
	"agentbox/internal/link"
)

// A capture travels as a tar stream. For each repository, outermost first, it holds the manifest
// and then entries under the three prefixes. A last entry marks the end, since a link that drops
// would otherwise look like one.
const (
	entryManifest = "manifest"
	prefixList    = "list/"
	prefixGit     = "git/"
	prefixWork    = "work/"
	entryEnd      = "end"
)

// Where the user's own rules for all repositories are kept in the box's git directory.
const (
	userExcludes   = "agentbox/ignore"
	userAttributes = "agentbox/attributes"
)

const defaultUmask fs.FileMode = 0o022

// manifest describes one repository of a capture.
type manifest struct {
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

func (m *manifest) addFile(name string, content []byte) {
	if m.Files == nil {
		m.Files = map[string][]byte{}
	}
	m.Files[name] = content
}

// lists hold what is said about each file. Paths can be any bytes, so each record ends in a NUL.
type lists map[string][]string

const (
	listIndex           = "index"            // entries, as --index-info reads them
	listIntended        = "intended"         // the same, for those made by `git add -N`
	listCheckout        = "checkout"         // paths to write from the index
	listModes           = "modes"            // "PERMISSIONS PATH", for those of them that are unusual
	listSkipWorktree    = "skip-worktree"    // paths with that flag
	listAssumeUnchanged = "assume-unchanged" // paths with that flag
	listFilteredClean   = "filtered-clean"   // paths of clean files behind one of Filters
	listCarried         = "carried"          // paths that the user's own files will be copied to
	listStatus          = "status"           // what git status must say in the end
)

func (l lists) add(name, record string) { l[name] = append(l[name], record) }

// restored is the box's account of one repository.
type restored struct {
	// Base is a commit of the files as they arrived.
	Base string `json:"base"`
	// Missing and Unexpected are the records by which the box's status differs from the captured one.
	Missing    [][]byte `json:"missing,omitempty"`
	Unexpected [][]byte `json:"unexpected,omitempty"`
}

// olderHistory comes with the pack that completes a history whose tip came first.
type olderHistory struct {
	Path    string            `json:"path"`
	Tips    []string          `json:"tips"`
	Tags    map[string]string `json:"tags,omitempty"`
	Shallow []string          `json:"shallow,omitempty"`
	Partial bool              `json:"partial,omitempty"`
}

// holding is a repository in the box, and refs that it has for the host.
type holding struct {
	// GitDir is where in the box the objects are.
	GitDir string `json:"gitDir"`
	// Refs are named as they will be under the repository's prefix on the host.
	Refs map[string]string `json:"refs"`
	// LFS lists the large files in the repository's store.
	LFS []string `json:"lfs,omitempty"`
}

// lfsRequest asks for one large file.
type lfsRequest struct {
	GitDir string `json:"gitDir"`
	ID     string `json:"id"`
}

// The operations of a Workspace. A string argument is a repository's path in it, except for upload-pack.
const (
	opRestore    link.Op[link.None, []restored] = "restore"
	opHistory    link.Op[link.None, link.None]  = "older-history"
	opBranches   link.Op[string, holding]       = "branches"
	opUploadPack link.Op[string, link.None]     = "upload-pack"
	opLFSObject  link.Op[lfsRequest, link.None] = "lfs-object"
	opLFSObjects link.Op[string, []string]      = "lfs-objects"
)
