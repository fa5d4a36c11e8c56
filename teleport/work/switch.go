package work

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"

	"agentbox/internal/archive"
	"agentbox/internal/git"
	"agentbox/internal/ondisk"
	"agentbox/internal/text"
)

// switcher plans the move of a checkout from one commit to another, for a merge or a review's worktree.
type switcher struct {
	*checkout
	disk  disk
	index map[string]git.Entry
	// inTheWay names the files with uncommitted work that the move would lose, and untracked those that git does not know.
	inTheWay, untracked []string
}

// newSwitcher leaves it to the caller to read the disk.
func newSwitcher(ctx context.Context, k *checkout, guard archive.Guard, deltas []git.Delta) (*switcher, error) {
	for _, delta := range deltas {
		if reason := guard.Refuses(k.WorkTree, delta.Name); reason != "" {
			return nil, fmt.Errorf("nothing was changed, because %s cannot be written: %s", text.Line(delta.Name), reason)
		}
	}
	s := &switcher{checkout: k, index: map[string]git.Entry{}}
	if k.NewWorktree != nil {
		return s, nil
	}
	if err := k.checkIdle(); err != nil {
		return nil, err
	}
	var err error
	s.index, err = k.readIndex(ctx, namesOf(deltas))
	return s, err
}

// checkIdle refuses a checkout in which git is halfway through something.
func (k *checkout) checkIdle() error {
	for _, name := range []string{"MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply"} {
		if ondisk.Exists(filepath.Join(k.GitDir, name)) {
			return fmt.Errorf("a merge, rebase or cherry-pick is in progress in %s: finish or abort it first", k.WorkTree)
		}
	}
	return nil
}

func namesOf(deltas []git.Delta) []string {
	names := make([]string, len(deltas))
	for i, delta := range deltas {
		names[i] = delta.Name
	}
	return names
}

// staged is the file's version in the index.
func (s *switcher) staged(name string) git.Version {
	if e, tracked := s.index[name]; tracked {
		return e.Version()
	}
	return git.Version{}
}

// sparse reports whether the file is left out of a sparse checkout.
func (s *switcher) sparse(name string) bool {
	return s.index[name].SkipWorktree && !s.disk.states[name].exists()
}

// plainFile is what a file becomes if it has no uncommitted work, or has the new version already.
func (s *switcher) plainFile(delta git.Delta) (_ git.Version, plain bool) {
	if s.sparse(delta.Name) || s.disk.has(delta.Name, asFile(delta.To)) {
		return s.disk.version(delta.Name), true
	}
	return asFile(delta.To), s.disk.has(delta.Name, asFile(delta.From))
}

// plainEntry reports whether the file has no staged work.
func (s *switcher) plainEntry(delta git.Delta) bool {
	staged := s.staged(delta.Name)
	return staged == delta.From || staged == delta.To
}

// refuse notes a file that keeps the move from being made.
func (s *switcher) refuse(delta git.Delta) {
	if _, tracked := s.index[delta.Name]; tracked || delta.From.Exists() {
		s.inTheWay = append(s.inTheWay, delta.Name)
	} else {
		s.untracked = append(s.untracked, delta.Name)
	}
}

// set gives a file its new version on disk and in the index.
func (s *switcher) set(delta git.Delta, file, staged git.Version) {
	name := delta.Name
	if file != s.disk.version(name) {
		s.addFile(name, s.disk.states[name], source{version: file})
	}
	if e, tracked := s.index[name]; tracked && e.Unmerged() {
		s.refuse(delta)
	} else if before := s.staged(name); staged != before {
		s.Entries = append(s.Entries, entryChange{Name: text.Exact(name), Before: before, After: staged, SkipWorktree: e.SkipWorktree, AssumeUnchanged: e.AssumeUnchanged})
		if before.Exists() && before != delta.From && before.Mode != git.ModeGitlink {
			s.undoObjects = append(s.undoObjects, before.ID)
		}
	}
	// Git expects a folder for a submodule, even one that is not checked out.
	if delta.To.Mode == git.ModeGitlink && delta.From.Mode != git.ModeGitlink && !isFolder(filepath.Join(s.WorkTree, name)) {
		s.AddFolders = append(s.AddFolders, folder{Name: text.Exact(name)})
	}
}

// finish checks that nothing stands where a new file or entry goes. Advice is for uncommitted work that is in the way.
func (s *switcher) finish(prefix, advice string) error {
	leaving := map[string]bool{}
	for _, file := range s.Files {
		if file.removes() {
			leaving[fold(string(file.Name))] = true
		}
	}
	for _, file := range s.Files {
		if file.Before.exists() || s.NewWorktree != nil {
			continue
		}
		if obstacle := s.disk.obstacle(string(file.Name), leaving); obstacle != "" {
			s.untracked = append(s.untracked, obstacle)
		}
	}
	s.inTheWay = append(s.inTheWay, s.displacedEntries()...)

	named := func(names []string) string {
		for i, name := range names {
			names[i] = path.Join(prefix, name)
		}
		slices.Sort(names)
		return text.Some(slices.Compact(names), maxNamed)
	}
	if len(s.untracked) > 0 {
		return fmt.Errorf("it would overwrite %s, which git does not track here, so nothing was changed\nMove that away first", named(s.untracked))
	} else if len(s.inTheWay) > 0 {
		return fmt.Errorf("your uncommitted work on %s is in the way, so nothing was changed\n%s", named(s.inTheWay), advice)
	}
	return nil
}

// displacedEntries finds those that stay, though a new entry needs their name as a folder, or their folder as its name.
func (s *switcher) displacedEntries() (displaced []string) {
	after := map[string]bool{}
	for _, e := range s.Entries {
		after[string(e.Name)] = e.After.Exists()
	}
	stays := func(name string) bool {
		_, tracked := s.index[name]
		remains, changes := after[name]
		return tracked && (remains || !changes)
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
