package journal

import (
	"context"
	"fmt"
	"path"
	"path/filepath"

	"agentbox/internal/archive"
	"agentbox/internal/git"
	"agentbox/internal/text"
	"agentbox/teleport/work/filestate"
)

// Switcher plans the move of a checkout from one commit to another, for a merge or a review's worktree.
type Switcher struct {
	Checkout *Checkout
	Disk     filestate.Set
	index    map[string]git.Entry
	// dirty lists the tracked files whose uncommitted work the switch would lose, and untracked the untracked ones.
	dirty, untracked []string
}

// NewSwitcher checks that the files may be written, and reads the index. The caller sets Disk.
func NewSwitcher(ctx context.Context, k *Checkout, guard archive.Guard, deltas []git.Delta) (*Switcher, error) {
	for _, delta := range deltas {
		if reason := guard.Refuses(k.WorkTree, delta.Name); reason != "" {
			return nil, fmt.Errorf("nothing was changed, because %s cannot be written: %s", text.Line(delta.Name), reason)
		}
	}
	s := &Switcher{Checkout: k, index: map[string]git.Entry{}}
	if k.NewWorktree != nil {
		return s, nil
	}
	if err := k.checkIdle(); err != nil {
		return nil, err
	}
	var err error
	s.index, err = readIndex(ctx, k, git.DeltaNames(deltas))
	return s, err
}

// Staged is the file's version in the index.
func (s *Switcher) Staged(name string) git.Version {
	if e, tracked := s.index[name]; tracked {
		return e.Version()
	}
	return git.Version{}
}

// sparse reports whether the file is left out of a sparse checkout.
func (s *Switcher) sparse(name string) bool {
	return s.index[name].SkipWorktree && !s.Disk.States[name].Exists()
}

// CleanFile returns the file's version after the switch. clean is false if the file has uncommitted work, unless it
// already has the new version.
func (s *Switcher) CleanFile(delta git.Delta) (_ git.Version, clean bool) {
	if s.sparse(delta.Name) || s.Disk.Has(delta.Name, filestate.AsFile(delta.To)) {
		return s.Disk.Version(delta.Name), true
	}
	return filestate.AsFile(delta.To), s.Disk.Has(delta.Name, filestate.AsFile(delta.From))
}

// IsCleanEntry reports whether the file has no staged work.
func (s *Switcher) IsCleanEntry(delta git.Delta) bool {
	staged := s.Staged(delta.Name)
	return staged == delta.From || staged == delta.To
}

// Refuse records a file that blocks the switch. Check then reports it.
func (s *Switcher) Refuse(delta git.Delta) {
	if _, tracked := s.index[delta.Name]; tracked || delta.From.Exists() {
		s.dirty = append(s.dirty, delta.Name)
	} else {
		s.untracked = append(s.untracked, delta.Name)
	}
}

// Set plans a file's new versions on disk and in the index.
func (s *Switcher) Set(delta git.Delta, file, staged git.Version) {
	name := delta.Name
	if file != s.Disk.Version(name) {
		s.Checkout.AddFile(name, s.Disk.States[name], Source{Version: file})
	}
	if e, tracked := s.index[name]; tracked && e.Unmerged() {
		s.Refuse(delta)
	} else if before := s.Staged(name); staged != before {
		s.Checkout.Entries = append(s.Checkout.Entries, EntryChange{
			Name: text.Exact(name), Before: before, After: staged,
			SkipWorktree: e.SkipWorktree, AssumeUnchanged: e.AssumeUnchanged,
		})
		if before.Exists() && before != delta.From && before.Mode != git.ModeGitlink {
			s.Checkout.UndoObjects = append(s.Checkout.UndoObjects, before.ID)
		}
	}
	// Git expects a folder for a submodule, even one that is not checked out.
	newSubmodule := delta.To.Mode == git.ModeGitlink && delta.From.Mode != git.ModeGitlink
	if newSubmodule && !isFolder(filepath.Join(s.Checkout.WorkTree, name)) {
		s.Checkout.AddFolders = append(s.Checkout.AddFolders, Folder{Name: text.Exact(name)})
	}
}

// Check fails if a file was refused, or if something blocks a new file or index entry. The message puts prefix before
// each name.
func (s *Switcher) Check(prefix string) error {
	if s.Checkout.NewWorktree == nil {
		s.untracked = append(s.untracked, s.Checkout.obstacles(s.Disk)...)
	}
	s.dirty = append(s.dirty, s.displacedEntries()...)

	named := func(names []string) string {
		for i, name := range names {
			names[i] = path.Join(prefix, name)
		}
		return text.Some(text.Unique(names), maxNamed)
	}
	if len(s.untracked) > 0 {
		return fmt.Errorf("it would overwrite %s, which git does not track here, so nothing was changed\nMove that away first", named(s.untracked))
	} else if len(s.dirty) > 0 {
		return fmt.Errorf("your uncommitted work on %s is in the way, so nothing was changed\nCommit or stash it first", named(s.dirty))
	}
	return nil
}

// obstacles lists the files on disk that block a new file, and that the write does not remove.
func (k *Checkout) obstacles(disk filestate.Set) (names []string) {
	leaving := map[string]bool{}
	for _, file := range k.Files {
		if file.removes() {
			leaving[filestate.Fold(string(file.Name))] = true
		}
	}
	for _, file := range k.Files {
		if file.Before.Exists() {
			continue
		}
		if obstacle := disk.Obstacle(string(file.Name), leaving); obstacle != "" {
			names = append(names, obstacle)
		}
	}
	return names
}

// displacedEntries finds the index entries that stay but collide with a new entry, because one's name is a parent
// folder of the other.
func (s *Switcher) displacedEntries() (displaced []string) {
	after := map[string]bool{}
	for _, e := range s.Checkout.Entries {
		after[string(e.Name)] = e.After.Exists()
	}
	stays := func(name string) bool {
		_, tracked := s.index[name]
		exists, changes := after[name]
		return tracked && (exists || !changes)
	}
	for name := range s.index {
		for dir := path.Dir(name); dir != "." && stays(name); dir = path.Dir(dir) {
			if after[dir] {
				displaced = append(displaced, name)
			}
		}
	}
	for name, added := range after {
		for dir := path.Dir(name); dir != "." && added; dir = path.Dir(dir) {
			if stays(dir) {
				displaced = append(displaced, dir)
			}
		}
	}
	return displaced
}
