package journal

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"agentbox/internal/git"
	"agentbox/internal/store"
	"agentbox/internal/text"
	"agentbox/teleport/work/filestate"
)

// Checkout is what a write changes in one work tree.
type Checkout struct {
	WorkTree string `json:"workTree"`
	// GitDir is empty until a new worktree has been made.
	GitDir    string     `json:"gitDir"`
	CommonDir string     `json:"commonDir"`
	Format    git.Format `json:"format"`
	// Head is the HEAD that the plan is based on. It is empty for a folder without git.
	Head        git.Head     `json:"head"`
	NewWorktree *NewWorktree `json:"newWorktree,omitempty"`

	Files   []FileChange  `json:"files,omitempty"`
	Entries []EntryChange `json:"entries,omitempty"`
	// Refs starts with the one that HEAD is on, if HEAD moves.
	Refs []RefChange `json:"refs,omitempty"`
	// Folders are the parent folders of Files that exist before the write. AddFolders and RemoveFolders are empty
	// folders to create and to delete.
	Folders       []Folder `json:"folders,omitempty"`
	AddFolders    []Folder `json:"addFolders,omitempty"`
	RemoveFolders []Folder `json:"removeFolders,omitempty"`

	// Objects is the repository that has the blobs of the new files.
	Objects git.Repo `json:"-"`
	// NewObjects are copied from Objects to the repository, apart from those that are reachable from Known.
	NewObjects []string `json:"-"`
	Known      []string `json:"-"`
	// UndoObjects are revisions for the objects that undo needs and that git gc could delete.
	UndoObjects []string `json:"-"`
	// indexInfo identifies the index file that the plan is based on.
	indexInfo fs.FileInfo

	// id is the journal's id, and backupDir is this checkout's folder in the journal. Git processes inherit lock.
	id, backupDir string
	lock          *os.File
}

// NewWorktree is a worktree that the write makes.
type NewWorktree struct {
	// Existed is set if its folder was there already, and empty.
	Existed bool `json:"existed,omitempty"`
}

// FileChange creates, replaces or deletes one file.
type FileChange struct {
	Name   text.Exact      `json:"name"`
	Before filestate.State `json:"before,omitzero"`
	// After is known once the new file has been staged.
	After filestate.State `json:"after,omitzero"`

	source Source
	// info describes the old file at the time of its backup.
	info fs.FileInfo
}

// Source is where a new file comes from: a blob, literal content, or a file or link to copy. The zero Source deletes
// the file.
type Source struct {
	Version git.Version
	Content []byte
	copy    string
	// mode, if it is set, is for a file that does not come from a blob.
	mode fs.FileMode
	// Private makes a new file readable by its owner only.
	Private bool
}

func (f FileChange) removes() bool {
	return !f.source.Version.Exists() && f.source.Content == nil && f.source.copy == ""
}

// EntryChange adds, replaces or removes one index entry.
type EntryChange struct {
	Name   text.Exact  `json:"name"`
	Before git.Version `json:"before,omitzero"`
	After  git.Version `json:"after,omitzero"`
	// The write keeps these flags unchanged.
	SkipWorktree    bool `json:"skipWorktree,omitempty"`
	AssumeUnchanged bool `json:"assumeUnchanged,omitempty"`
	// IntentBefore and IntentAfter mark an entry made by `git add -N`.
	IntentBefore bool `json:"intentBefore,omitempty"`
	IntentAfter  bool `json:"intentAfter,omitempty"`
}

func (e EntryChange) reversed() EntryChange {
	reversed := e
	reversed.Before = e.After
	reversed.After = e.Before
	reversed.IntentBefore = e.IntentAfter
	reversed.IntentAfter = e.IntentBefore
	return reversed
}

// RefChange moves a ref. An empty id means that the ref does not exist.
type RefChange struct {
	Name   string `json:"name"`
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
}

// Folder is a folder in the work tree. With no Mode it gets the default one.
type Folder struct {
	Name text.Exact  `json:"name"`
	Mode fs.FileMode `json:"mode,omitempty"`
}

// NoteChange replaces one of agentbox's state files as part of the write. Empty content means that the file does not
// exist.
type NoteChange struct {
	File   string `json:"file"`
	Before []byte `json:"before,omitempty"`
	After  []byte `json:"after,omitempty"`
}

// NewCheckout returns an empty plan for a repository whose HEAD is current. source has the objects of the new files.
func NewCheckout(repo store.Repo, source git.Repo, format git.Format, current git.Head) *Checkout {
	return &Checkout{WorkTree: repo.WorkTree, GitDir: repo.GitDir, CommonDir: repo.CommonDir, Format: format, Head: current, Objects: source}
}

// AddFile plans a change of one file, whose current state is before.
func (k *Checkout) AddFile(name string, before filestate.State, from Source) {
	k.Files = append(k.Files, FileChange{Name: text.Exact(name), Before: before, source: from})
}

// MoveHead plans to move the current branch, or a detached HEAD, to commit.
func (k *Checkout) MoveHead(commit string) {
	k.Refs = append([]RefChange{{Name: cmp.Or(k.Head.Ref, "HEAD"), Before: k.Head.Commit, After: commit}}, k.Refs...)
}

// ChangesGit reports whether the write changes the index or a ref.
func (k *Checkout) ChangesGit() bool { return len(k.Entries) > 0 || len(k.Refs) > 0 }

// Git runs git in the checkout.
func (k *Checkout) Git() git.Repo { return k.withLock(git.Repo{Dir: k.WorkTree, GitDir: k.GitDir}) }

func (k *Checkout) withLock(repo git.Repo) git.Repo {
	if k.lock == nil {
		return repo
	}
	return repo.Holding(k.lock)
}

// stagingDir holds the new files before the write, and the old ones after it, so that each change of the work tree is a
// rename. Git ignores it.
func (k *Checkout) stagingDir() string { return ".agentbox-" + k.id }

func (k *Checkout) stagedNew(name text.Exact) string {
	return path.Join(k.stagingDir(), "new", string(name))
}

func (k *Checkout) stagedOld(file int) string {
	return path.Join(k.stagingDir(), "old", fmt.Sprint(file))
}

func (k *Checkout) backupFile(side string, name text.Exact) string {
	return filepath.Join(k.backupDir, side, string(name))
}

func (k *Checkout) backupPack() string { return filepath.Join(k.backupDir, "objects.pack") }

func isFolder(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}
