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

// rollBack reverts the changes that a write has made so far, and keeps the user's later edits. It is safe to repeat.
func (l *Lock) rollBack(ctx context.Context, j *Journal) error {
	var conflicts []string
	for _, k := range slices.Backward(j.Checkouts) {
		if j.began(removeStep) && ondisk.Exists(k.WorkTree) {
			names, err := rollBackFiles(k, j.began(placeStep), l.rollBackHook)
			if err != nil {
				return err
			}
			conflicts = append(conflicts, names...)
		}
	}
	for _, k := range slices.Backward(j.Checkouts) {
		if err := rollBackGit(ctx, k, j); err != nil {
			return err
		}
		if err := errors.Join(cleanUp(k), removeWorktree(ctx, k)); err != nil {
			return err
		}
	}
	if j.began(refsStep) {
		if err := j.writeNotes(true); err != nil {
			return err
		}
	}
	if len(conflicts) > 0 {
		return l.preserve(j, fmt.Sprintf("You have edited %s since an agentbox %s was interrupted, and your edits stay.", text.Some(conflicts, maxNamed), j.Command))
	}
	return removeJournal(j.dir)
}

// rollBackHook lets a test kill a rollback, but not fail it.
func (l *Lock) rollBackHook() { _ = l.testHook() }

// removeJournal deletes journal.json first, so that a kill cannot leave a journal without its backups.
func removeJournal(dir string) error {
	return errors.Join(os.RemoveAll(filepath.Join(dir, "journal.json")), os.RemoveAll(dir))
}

// preserve moves a journal to recoveredFolder, where its backups stay until the user prunes them.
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
	// Free the disk space of the staged files, which the index may need.
	ondisk.Discard(filepath.Join(k.WorkTree, k.stagingDir()))
	refs, err := reversedRefs(ctx, k)
	if err != nil {
		return err
	}
	if err := setRefs(ctx, k, refs, "roll back "+j.Command); err != nil || len(k.Entries) == 0 {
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

// rollBackFiles restores the old files, and returns those that it could not restore because of later edits. placed
// means that the write had removed all old files and started to place new ones.
func rollBackFiles(k *Checkout, placed bool, beforeChange func()) (conflicts []string, err error) {
	tree, err := openTree(k)
	if err != nil {
		return nil, err
	}
	defer tree.Close()
	if placed {
		if err := removeNew(k, tree, beforeChange); err != nil {
			return nil, err
		}
	}
	// `git clean -x` deletes the staging folder. Then any of the old files may have been in it.
	lost := !ondisk.Exists(filepath.Join(k.WorkTree, k.stagingDir(), "old"))
	for i, file := range k.Files {
		if !file.Before.Exists() || !placed && !lost && !ondisk.Exists(filepath.Join(k.WorkTree, k.stagedOld(i))) {
			continue
		}
		beforeChange()
		if back, err := restoreFile(k, tree, i); err != nil {
			return nil, err
		} else if !back {
			conflicts = append(conflicts, string(file.Name))
		}
	}
	return conflicts, tree.makeFolders(slices.Concat(k.Folders, k.RemoveFolders))
}

// removeNew removes the new files that are still as they were written.
func removeNew(k *Checkout, tree workTree, beforeChange func()) error {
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
		beforeChange()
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

// restoreFile restores one old file, and reports whether it could.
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
		if err := os.RemoveAll(old); err != nil {
			return false, err
		}
		if err := createFile(old, bytes.NewReader(content)); err != nil {
			return false, err
		}
		if err := os.Chmod(old, now.Mode); err != nil {
			return false, err
		}
		return true, tree.Rename(k.stagedOld(i), name)
	}
	if !ondisk.Exists(old) {
		// Copy to a temporary name first, so that a kill cannot leave a partial file.
		if err := os.RemoveAll(old + ".part"); err != nil {
			return false, err
		}
		if err := copyFile(k.backupFile("before", file.Name), old+".part"); err != nil {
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

// revertWrite returns the current content of a file without the write's change, but with the user's later edits.
func revertWrite(k *Checkout, file FileChange) (_ []byte, clean bool) {
	contents, isText := readVersions(k, file)
	if !isText || ondisk.Exists(filepath.Join(k.WorkTree, k.stagedNew(file.Name))) {
		return nil, false
	}
	return edit.Revert(contents.before, contents.after, contents.now)
}

// fileVersions holds a file's content before a write, after it, and now.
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
