package journal

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"agentbox/internal/git"
	"agentbox/internal/ondisk"
)

// This file changes the index. A write holds git's index.lock from its last check until it ends, so that no other git
// command runs in between.

func (k *Checkout) indexFile() string { return filepath.Join(k.GitDir, "index") }
func (k *Checkout) indexLock() string { return k.indexFile() + ".lock" }
func (k *Checkout) indexCopy() string { return k.indexFile() + ".agentbox-" + k.id }

// lockMark is the content of index.lock. It lets the next command recognize a lock that a killed write left.
func (k *Checkout) lockMark() string { return "agentbox " + k.id + "\n" }

// readIndex returns the entries that have one of the names, or that lie above or below one.
func readIndex(ctx context.Context, k *Checkout, names []string) (map[string]git.Entry, error) {
	k.indexInfo, _ = os.Stat(k.indexFile()) // A new repository has none.
	entries, err := listEntries(ctx, k, names)
	// The value is true for one of the names, and false for a folder above one.
	wanted := map[string]bool{}
	for _, name := range names {
		wanted[name] = true
		for dir := path.Dir(name); dir != "." && !wanted[dir]; dir = path.Dir(dir) {
			wanted[dir] = false
		}
	}
	index := map[string]git.Entry{}
	for _, e := range entries {
		name := e.Path()
		_, related := wanted[name]
		for dir := name; !related && strings.Contains(dir, "/"); {
			dir = dir[:strings.LastIndexByte(dir, '/')]
			related = wanted[dir]
		}
		if related {
			index[name] = e
		}
	}
	return index, err
}

// fewNames is the number of names up to which looking each up in a large index is faster than reading all of it.
const fewNames = 32

// listEntries lists the named entries, or the whole index if there are many names or one is not in the index.
func listEntries(ctx context.Context, k *Checkout, names []string) ([]git.Entry, error) {
	if len(names) <= fewNames {
		entries, err := git.ReadIndex(ctx, k.Git(), names...)
		// A name that is in the index cannot have another entry as its parent folder.
		isNew := func(name string) bool {
			return !slices.ContainsFunc(entries, func(e git.Entry) bool { return e.Path() == name })
		}
		if err != nil || !slices.ContainsFunc(names, isNew) {
			return entries, err
		}
	}
	return git.ReadIndex(ctx, k.Git())
}

// entriesAt returns the changes whose index entry is currently at the version that side selects.
func entriesAt(ctx context.Context, k *Checkout, side func(EntryChange) git.Version) ([]EntryChange, error) {
	index, err := readIndex(ctx, k, k.entryNames())
	return slices.DeleteFunc(slices.Clone(k.Entries), func(change EntryChange) bool {
		e, tracked := index[string(change.Name)]
		if !tracked {
			return side(change).Exists()
		}
		return e.Unmerged() || e.Version() != side(change)
	}), err
}

func (k *Checkout) entryNames() []string {
	names := make([]string, len(k.Entries))
	for i, e := range k.Entries {
		names[i] = string(e.Name)
	}
	return names
}

// markIntents finds the entries that `git add -N` made, which look like empty files.
func markIntents(ctx context.Context, k *Checkout) error {
	empty := k.Format.Hash("blob", nil)
	if !slices.ContainsFunc(k.Entries, func(e EntryChange) bool { return e.Before.ID == empty }) {
		return nil
	}
	repo, err := k.GitOnFiles(ctx)
	if err != nil {
		return err
	}
	out, err := repo.Pipe(ctx, nil, "diff-files", "-z", "--name-only", "--diff-filter=A")
	intended := git.Split(out, 0)
	for i, e := range k.Entries {
		k.Entries[i].IntentBefore = e.Before.ID == empty && slices.Contains(intended, string(e.Name))
	}
	return err
}

func lockIndex(k *Checkout) error {
	if mark, _ := os.ReadFile(k.indexLock()); string(mark) == k.lockMark() {
		return nil
	}
	lock, err := os.OpenFile(k.indexLock(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	for tries := 0; errors.Is(err, fs.ErrExist) && tries < indexLockTries; tries++ {
		time.Sleep(lockRetry)
		lock, err = os.OpenFile(k.indexLock(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	}
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("another git command is running in %s\nIf none is, remove %s", k.WorkTree, k.indexLock())
	} else if err != nil {
		return err
	}
	_, err = lock.WriteString(k.lockMark())
	if err := errors.Join(err, lock.Close()); err != nil {
		return errors.Join(err, os.Remove(k.indexLock()))
	}
	return nil
}

// indexLockTries is enough retries to outlast an editor's `git status`.
const indexLockTries = 400

// unlockIndex removes index.lock if this write created it. With emptyLock it also removes an empty lock, which a write
// leaves if it is killed before it writes the mark.
func unlockIndex(k *Checkout, emptyLock bool) error {
	if k.GitDir == "" || !k.ChangesGit() {
		return nil
	}
	err := errors.Join(os.RemoveAll(k.indexCopy()), os.RemoveAll(k.indexCopy()+".lock"))
	if mark, readErr := os.ReadFile(k.indexLock()); readErr == nil && (string(mark) == k.lockMark() || emptyLock && len(mark) == 0) {
		err = errors.Join(err, os.Remove(k.indexLock()))
	}
	return err
}

// setEntries changes a copy of the index, which then replaces it.
func setEntries(ctx context.Context, k *Checkout, changes []EntryChange) error {
	if len(changes) == 0 {
		return nil
	}
	if err := lockIndex(k); err != nil {
		return err
	}
	if err := os.RemoveAll(k.indexCopy() + ".lock"); err != nil {
		return err
	}
	var removed, added, skipped, assumed, intended, written []string
	for _, e := range changes {
		name := string(e.Name)
		if e.IntentAfter && ondisk.Exists(filepath.Join(k.WorkTree, name)) {
			intended = append(intended, name)
		}
		if !e.After.Exists() || e.IntentAfter {
			removed = append(removed, k.Format.IndexInfo(name, git.Version{}))
			continue
		}
		added = append(added, k.Format.IndexInfo(name, e.After))
		if e.SkipWorktree {
			skipped = append(skipped, name)
		} else {
			written = append(written, name)
		}
		if e.AssumeUnchanged {
			assumed = append(assumed, name)
		}
	}
	if err := git.CopyIndex(k.indexFile(), k.indexCopy()); err != nil {
		return err
	}
	repo, err := k.GitOnFiles(ctx)
	if err != nil {
		return err
	}
	repo = repo.WithIndex(k.indexCopy()).WithEnv("GIT_LITERAL_PATHSPECS=1")
	err = errors.Join(
		repo.Feed(ctx, append(removed, added...), "update-index", "-z", "--index-info"),
		repo.Feed(ctx, skipped, "update-index", "--skip-worktree", "-z", "--stdin"),
		repo.Feed(ctx, assumed, "update-index", "--assume-unchanged", "-z", "--stdin"),
		repo.Feed(ctx, intended, "add", "--force", "--intent-to-add", "--pathspec-from-file=-", "--pathspec-file-nul"),
		refresh(ctx, repo, written))
	if err != nil {
		return err
	}
	return os.Rename(k.indexCopy(), k.indexFile())
}

// refresh updates the stat data of the entries. Otherwise git's plumbing would report the files as changed.
func refresh(ctx context.Context, repo git.Repo, names []string) error {
	if len(names) > fewNames {
		return repo.Run(ctx, "update-index", "-q", "--unmerged", "--ignore-submodules", "--refresh")
	}
	return repo.WithConfig("core.sparseCheckout", "false").Feed(ctx, names, "add", "--refresh", "--pathspec-from-file=-", "--pathspec-file-nul")
}
