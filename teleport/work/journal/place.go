package journal

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"agentbox/internal/ondisk"
	"agentbox/internal/text"
)

// This file changes the work tree. All old files are removed before any new one is placed. A new name may equal an old
// one on a case-insensitive disk, or may need an old file's name for a folder.

// removeOld moves each old file to the staging folder.
func removeOld(k *Checkout, beforeChange func() error) error {
	tree, err := openTree(k)
	if err != nil {
		return err
	}
	defer tree.Close()
	for i, file := range k.Files {
		if !file.Before.Exists() {
			continue
		}
		if err := beforeChange(); err != nil {
			return err
		}
		if err := tree.Rename(string(file.Name), k.stagedOld(i)); err != nil {
			return err
		}
		if !file.isAt(filepath.Join(k.WorkTree, k.stagedOld(i))) {
			return Changed(text.Line(string(file.Name)))
		}
	}
	for _, dir := range k.RemoveFolders {
		tree.removeEmpty(string(dir.Name), nil)
	}
	tree.removeEmptied(k.Files, func(f FileChange) (before, after bool) { return f.Before.Exists(), f.After.Exists() })
	return nil
}

// placeNew moves each new file into its place.
func placeNew(k *Checkout, beforeChange func() error) error {
	tree, err := openTree(k)
	if err != nil {
		return err
	}
	defer tree.Close()
	for _, file := range k.Files {
		if !file.After.Exists() {
			continue
		}
		if err := beforeChange(); err != nil {
			return err
		}
		if err := tree.place(k.stagedNew(file.Name), string(file.Name)); err != nil {
			return err
		}
	}
	return tree.makeFolders(k.AddFolders)
}

// workTree changes a work tree without writing through symbolic links.
type workTree struct {
	*os.Root
	// modes holds the permissions for folders that are recreated. checked caches the names that are known to be
	// folders.
	modes   map[string]fs.FileMode
	checked map[string]bool
}

func openTree(k *Checkout) (workTree, error) {
	root, err := os.OpenRoot(k.WorkTree)
	tree := workTree{Root: root, modes: map[string]fs.FileMode{}, checked: map[string]bool{".": true}}
	for _, dir := range slices.Concat(k.Folders, k.AddFolders) {
		tree.modes[string(dir.Name)] = dir.Mode
	}
	return tree, err
}

// obstacleError names something that exists where a file or its folder should go.
type obstacleError string

func (e obstacleError) Error() string { return text.Line(string(e)) + " is in the way" }

// place renames a staged file. It replaces nothing but empty folders.
func (t workTree) place(staged, name string) error {
	if err := t.makeFolder(path.Dir(name)); err != nil {
		return err
	}
	if info, err := t.Lstat(name); err == nil && (!info.IsDir() || !t.removeAllEmpty(name)) {
		return obstacleError(name)
	}
	return t.Rename(staged, name)
}

func (t workTree) makeFolders(folders []Folder) error {
	for _, dir := range folders {
		// If a file has the name, skip the empty folder.
		if err := t.makeFolder(string(dir.Name)); err != nil && !isObstacle(err) {
			return err
		}
	}
	return nil
}

func isObstacle(err error) bool {
	_, ok := errors.AsType[obstacleError](err)
	return ok
}

func (t workTree) makeFolder(dir string) error {
	if t.checked[dir] {
		return nil
	}
	if err := t.makeFolder(path.Dir(dir)); err != nil {
		return err
	}
	info, err := t.Lstat(dir)
	if errors.Is(err, fs.ErrNotExist) {
		err = t.Mkdir(dir, 0o777)
		if err == nil && t.modes[dir] != 0 {
			err = t.Chmod(dir, t.modes[dir])
		}
	} else if err == nil && !info.IsDir() {
		return obstacleError(dir)
	}
	t.checked[dir] = err == nil
	return err
}

// removeEmptied removes the folders that lost their last file and get no new one, as git does. sides reports whether a
// file exists before and after the change.
func (t workTree) removeEmptied(files []FileChange, sides func(FileChange) (before, after bool)) {
	needed := map[string]bool{".": true}
	// Keep the current folder, since the user's shell is in it.
	if here, err := os.Getwd(); err == nil {
		here, _ = filepath.EvalSymlinks(here)
		if dir, err := filepath.Rel(t.Name(), here); err == nil {
			needed[dir] = true
		}
	}
	for _, file := range files {
		if _, after := sides(file); after {
			ondisk.AddParents(needed, string(file.Name))
		}
	}
	for _, file := range files {
		if before, after := sides(file); before && !after {
			t.removeEmpty(path.Dir(string(file.Name)), needed)
		}
	}
}

// removeEmpty removes a folder and then those above it, for as long as they are empty and not needed.
func (t workTree) removeEmpty(dir string, needed map[string]bool) {
	for ; dir != "." && !needed[dir]; dir = path.Dir(dir) {
		if info, err := t.Lstat(dir); err != nil || !info.IsDir() || t.Remove(dir) != nil {
			return
		}
		delete(t.checked, dir)
	}
}

// removeAllEmpty removes a folder that holds nothing but folders, and reports whether it did.
func (t workTree) removeAllEmpty(dir string) bool {
	entries, err := os.ReadDir(filepath.Join(t.Name(), dir))
	for _, entry := range entries {
		if !entry.IsDir() || !t.removeAllEmpty(path.Join(dir, entry.Name())) {
			return false
		}
	}
	delete(t.checked, dir)
	return err == nil && t.Remove(dir) == nil
}

// cleanUp removes the staging folder and the index lock.
func cleanUp(k *Checkout) error {
	if err := os.RemoveAll(filepath.Join(k.WorkTree, k.stagingDir())); err != nil && !ondisk.IsAbsent(err) {
		return fmt.Errorf("remove a temporary folder: %w", err)
	}
	return unlockIndex(k, false)
}
