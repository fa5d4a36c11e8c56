package journal

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"agentbox/internal/git"
	"agentbox/internal/ondisk"
	"agentbox/internal/text"
	"agentbox/teleport/work/edit"
	"agentbox/teleport/work/filestate"
)

// rollBack takes back as much of a write as was made, and keeps edits made since. It is safe to repeat.
func (l *Lock) rollBack(ctx context.Context, j *Journal) error {
	var collided []string
	for _, k := range slices.Backward(j.Checkouts) {
		if j.began(removeStep) && ondisk.Exists(k.WorkTree) {
			names, err := rollBackFiles(k, j.began(placeStep), l.rollBackHook)
			if err != nil {
				return err
			}
			collided = append(collided, names...)
		}
	}
	for _, k := range slices.Backward(j.Checkouts) {
		if err := rollBackGit(ctx, k, j); err != nil {
			return err
		}
		if err := errors.Join(cleanUp(k, false), removeWorktree(ctx, k)); err != nil {
			return err
		}
	}
	if j.began(refsStep) {
		if err := j.writeNotes(true); err != nil {
			return err
		}
	}
	if len(collided) > 0 {
		return l.preserve(j, fmt.Sprintf("You have edited %s since an agentbox %s was interrupted, and your edits stay.", text.Some(collided, maxNamed), j.Command))
	}
	return removeJournal(j.dir)
}

// rollBackHook lets a test kill a rollback, but not fail it.
func (l *Lock) rollBackHook() { _ = l.testHook() }

// removeJournal starts with the journal itself, so that a kill leaves no half of one.
func removeJournal(dir string) error {
	return errors.Join(os.RemoveAll(filepath.Join(dir, "journal.json")), os.RemoveAll(dir))
}

// preserve keeps a journal's files for the user, until they prune them.
func (l *Lock) preserve(j *Journal, why string) error {
	dir, err := l.Store.Dir(recoveredFolder)
	if err != nil {
		return err
	}
	kept := filepath.Join(dir, j.ID)
	l.Notice("%s The files from before it are in %s.", why, kept)
	return os.Rename(j.dir, kept)
}

func rollBackGit(ctx context.Context, k *Checkout, j *Journal) error {
	if !j.began(indexStep) || !ondisk.Exists(k.GitDir) {
		return nil
	}
	// The staged files take room that the index may need.
	ondisk.Discard(filepath.Join(k.WorkTree, k.stagingDir()))
	if err := restoreObjects(ctx, k); err != nil {
		return err
	}
	refs, err := refsAt(ctx, k, func(ref RefChange) string { return ref.After })
	if err != nil {
		return err
	}
	for i, ref := range refs {
		refs[i] = ref.reversed()
	}
	if err := setRefs(ctx, k, refs, "take back "+j.Command); err != nil || len(k.Entries) == 0 {
		return err
	}
	entries, err := entriesAt(ctx, k, func(e EntryChange) git.Version { return e.After })
	if err != nil {
		return err
	}
	for i, e := range entries {
		entries[i] = e.reversed()
	}
	return setEntries(ctx, k, entries)
}

// rollBackFiles returns the files whose old content it could not put back, because of edits made since.
// Placed is set once all old files were gone, and new ones may have come.
func rollBackFiles(k *Checkout, placed bool, pause func()) (collided []string, err error) {
	tree, err := openTree(k)
	if err != nil {
		return nil, err
	}
	defer tree.Close()
	if placed {
		if err := removeNew(k, tree, pause); err != nil {
			return nil, err
		}
	}
	// Without the staging folder, which `git clean -x` removes, any old file may have been in it.
	lost := !ondisk.Exists(filepath.Join(k.WorkTree, k.stagingDir(), "old"))
	for i, file := range k.Files {
		if !file.Before.Exists() || !placed && !lost && !ondisk.Exists(filepath.Join(k.WorkTree, k.stagedOld(i))) {
			continue
		}
		pause()
		if back, err := restoreFile(k, tree, i); err != nil {
			return nil, err
		} else if !back {
			collided = append(collided, string(file.Name))
		}
	}
	return collided, tree.makeFolders(slices.Concat(k.Folders, k.RemoveFolders))
}

// removeNew removes the new files that are still as they were written.
func removeNew(k *Checkout, tree workTree, pause func()) error {
	for _, file := range k.Files {
		if !file.After.Exists() || ondisk.Exists(filepath.Join(k.WorkTree, k.stagedNew(file.Name))) {
			continue
		}
		now, err := filestate.Read(k.Format, k.WorkTree, string(file.Name))
		if err != nil {
			return err
		} else if now != file.After {
			continue
		}
		pause()
		if err := tree.Remove(string(file.Name)); err != nil {
			return err
		}
	}
	for _, dir := range k.AddFolders {
		tree.removeEmpty(string(dir.Name), nil)
	}
	tree.removeEmptied(k.Files, func(f FileChange) (before, after bool) { return f.After.Exists(), f.Before.Exists() })
	return nil
}

// restoreFile reports whether the old content is back.
func restoreFile(k *Checkout, tree workTree, i int) (bool, error) {
	file := k.Files[i]
	name := string(file.Name)
	old := filepath.Join(k.WorkTree, k.stagedOld(i))
	now, err := filestate.Read(k.Format, k.WorkTree, name)
	if err != nil || now.Digest == file.Before.Digest {
		return true, err
	}
	if now.Exists() {
		content, clean := revertWrite(k, file)
		if !clean {
			return false, nil
		}
		if err := errors.Join(os.RemoveAll(old), createFile(old, bytes.NewReader(content)), os.Chmod(old, now.Mode)); err != nil {
			return false, err
		}
		return true, tree.Rename(k.stagedOld(i), name)
	}
	if !ondisk.Exists(old) {
		// The copy is whole before it gets the old file's name.
		if err := errors.Join(os.RemoveAll(old+".part"), copyFile(k.backupFile("before", file.Name), old+".part")); err != nil {
			return false, err
		}
		if file.Before.Regular() {
			err = os.Chmod(old+".part", file.Before.Mode)
		}
		if err := errors.Join(err, os.Rename(old+".part", old)); err != nil {
			return false, err
		}
	}
	err = tree.place(k.stagedOld(i), name)
	if isObstacle(err) {
		return false, nil
	}
	return true, err
}

// revertWrite returns a file that has been edited since it was written, with only those edits.
func revertWrite(k *Checkout, file FileChange) (_ []byte, clean bool) {
	contents, isText := readVersions(k, file)
	if !isText || ondisk.Exists(filepath.Join(k.WorkTree, k.stagedNew(file.Name))) {
		return nil, false
	}
	return edit.Revert(contents.before, contents.after, contents.now)
}

// fileVersions is a file before a write, after it, and as it is now.
type fileVersions struct{ before, after, now []byte }

// readVersions returns false unless all three are text.
func readVersions(k *Checkout, file FileChange) (s fileVersions, isText bool) {
	for name, content := range map[string]*[]byte{
		k.backupFile("before", file.Name):            &s.before,
		k.backupFile("after", file.Name):             &s.after,
		filepath.Join(k.WorkTree, string(file.Name)): &s.now,
	} {
		info, err := os.Lstat(name)
		if err != nil || !info.Mode().IsRegular() || info.Size() > edit.MaxText {
			return s, false
		}
		if *content, err = os.ReadFile(name); err != nil || bytes.Contains(*content, []byte{0}) {
			return s, false
		}
	}
	return s, true
}
