package work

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
)

// rollBack takes back as much of a write as was made, and keeps edits made since. It is safe to repeat.
func (t *turn) rollBack(ctx context.Context, j *journal) error {
	var collided []string
	for _, k := range slices.Backward(j.Checkouts) {
		if j.began(removeStep) && ondisk.Exists(k.WorkTree) {
			names, err := k.rollBackFiles(j.began(placeStep), t.pauseInRollBack)
			if err != nil {
				return err
			}
			collided = append(collided, names...)
		}
	}
	for _, k := range slices.Backward(j.Checkouts) {
		if err := k.rollBackGit(ctx, j); err != nil {
			return err
		}
		if err := errors.Join(k.cleanUp(false), k.removeWorktree(ctx)); err != nil {
			return err
		}
	}
	if j.began(refsStep) {
		if err := j.writeNotes(true); err != nil {
			return err
		}
	}
	if len(collided) > 0 {
		return t.setAside(j, fmt.Sprintf("You have edited %s since an agentbox %s was interrupted, and your edits stay.", text.Some(collided, maxNamed), j.Command))
	}
	return removeJournal(j.dir)
}

// pauseInRollBack lets a test kill a rollback, but not fail it.
func (t *turn) pauseInRollBack() { _ = t.pause() }

// removeJournal starts with the journal itself, so that a kill leaves no half of one.
func removeJournal(dir string) error {
	return errors.Join(os.RemoveAll(filepath.Join(dir, "journal.json")), os.RemoveAll(dir))
}

// setAside keeps a journal's files for the user, until they prune them.
func (t *turn) setAside(j *journal, why string) error {
	dir, err := t.Store.Dir(recoveredFolder)
	if err != nil {
		return err
	}
	kept := filepath.Join(dir, j.ID)
	t.Notice("%s The files from before it are in %s.", why, kept)
	return os.Rename(j.dir, kept)
}

func (k *checkout) rollBackGit(ctx context.Context, j *journal) error {
	if !j.began(indexStep) || !ondisk.Exists(k.GitDir) {
		return nil
	}
	// The staged files take room that the index may need.
	ondisk.Discard(filepath.Join(k.WorkTree, k.stagingDir()))
	if err := k.restoreObjects(ctx); err != nil {
		return err
	}
	refs, err := k.refsAt(ctx, func(ref refChange) string { return ref.After })
	if err != nil {
		return err
	}
	for i, ref := range refs {
		refs[i] = ref.reversed()
	}
	if err := k.setRefs(ctx, refs, "take back "+j.Command); err != nil || len(k.Entries) == 0 {
		return err
	}
	entries, err := k.entriesAt(ctx, func(e entryChange) git.Version { return e.After })
	if err != nil {
		return err
	}
	for i, e := range entries {
		entries[i] = e.reversed()
	}
	return k.setEntries(ctx, entries)
}

// rollBackFiles returns the files whose old content it could not put back, because of edits made since.
// Placed is set once all old files were gone, and new ones may have come.
func (k *checkout) rollBackFiles(placed bool, pause func()) (collided []string, err error) {
	tree, err := k.openTree()
	if err != nil {
		return nil, err
	}
	defer tree.Close()
	if placed {
		if err := k.removeNew(tree, pause); err != nil {
			return nil, err
		}
	}
	// Without the staging folder, which `git clean -x` removes, any old file may have been in it.
	lost := !ondisk.Exists(filepath.Join(k.WorkTree, k.stagingDir(), "old"))
	for i, file := range k.Files {
		if !file.Before.exists() || !placed && !lost && !ondisk.Exists(filepath.Join(k.WorkTree, k.stagedOld(i))) {
			continue
		}
		pause()
		if back, err := k.putBack(tree, i); err != nil {
			return nil, err
		} else if !back {
			collided = append(collided, string(file.Name))
		}
	}
	return collided, tree.makeEach(slices.Concat(k.Folders, k.RemoveFolders))
}

// removeNew removes the new files that are still as they were written.
func (k *checkout) removeNew(tree workTree, pause func()) error {
	for _, file := range k.Files {
		if !file.After.exists() || ondisk.Exists(filepath.Join(k.WorkTree, k.stagedNew(file.Name))) {
			continue
		}
		now, err := readState(k.Format, k.WorkTree, string(file.Name))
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
	tree.removeEmptied(k.Files, func(f fileChange) (before, after bool) { return f.After.exists(), f.Before.exists() })
	return nil
}

// putBack reports whether the old content is back.
func (k *checkout) putBack(tree workTree, i int) (bool, error) {
	file := k.Files[i]
	name := string(file.Name)
	old := filepath.Join(k.WorkTree, k.stagedOld(i))
	now, err := readState(k.Format, k.WorkTree, name)
	if err != nil || now.Digest == file.Before.Digest {
		return true, err
	}
	if now.exists() {
		content, clean := k.withoutWrite(file)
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
		if err := errors.Join(os.RemoveAll(old+".part"), copyFile(k.savedFile("before", file.Name), old+".part")); err != nil {
			return false, err
		}
		if file.Before.regular() {
			err = os.Chmod(old+".part", file.Before.Mode)
		}
		if err := errors.Join(err, os.Rename(old+".part", old)); err != nil {
			return false, err
		}
	}
	err = tree.place(k.stagedOld(i), name)
	if isTaken(err) {
		return false, nil
	}
	return true, err
}

// withoutWrite returns a file that has been edited since it was written, with only those edits.
func (k *checkout) withoutWrite(file fileChange) (_ []byte, clean bool) {
	contents, isText := k.readSides(file)
	if !isText || ondisk.Exists(filepath.Join(k.WorkTree, k.stagedNew(file.Name))) {
		return nil, false
	}
	return takeBack(contents.before, contents.after, contents.now)
}

// sides is a file before a write, after it, and as it is now.
type sides struct{ before, after, now []byte }

// readSides returns false unless all three are text.
func (k *checkout) readSides(file fileChange) (s sides, isText bool) {
	for name, content := range map[string]*[]byte{
		k.savedFile("before", file.Name):             &s.before,
		k.savedFile("after", file.Name):              &s.after,
		filepath.Join(k.WorkTree, string(file.Name)): &s.now,
	} {
		info, err := os.Lstat(name)
		if err != nil || !info.Mode().IsRegular() || info.Size() > maxText {
			return s, false
		}
		if *content, err = os.ReadFile(name); err != nil || bytes.Contains(*content, []byte{0}) {
			return s, false
		}
	}
	return s, true
}
