package teleport

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"errors"
	"maps"
	"os"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"agentbox/internal/git"
	"agentbox/internal/ondisk"
)

// estate is what a workspace has from its checkpoint. A capture is restored over it, so that the
// result is exact, and files that need no change keep their times for the builds that depend on them.
// The nil estate is that of an empty workspace.
type estate struct {
	dir string
	// files maps paths in the workspace to their index entries, until they are claimed.
	files map[string]git.Entry
}

func (w Workspace) takeEstate() (*estate, error) {
	list := filepath.Join(w.StateDir, inheritedList)
	content, err := ondisk.ReadOptional(list)
	if content == nil {
		return nil, err
	}
	entries := git.Split(string(content), 0)
	e := &estate{dir: w.Dir, files: make(map[string]git.Entry, len(entries))}
	for _, info := range entries {
		e.files[git.Entry{Info: info}.Path()] = git.Entry{Info: info}
	}
	return e, os.Remove(list)
}

// clearGitDir leaves only the packs of the history, whatever the old box wrote while its checkpoint
// was being taken.
func (e *estate) clearGitDir(repoPath, gitDir string) error {
	if e == nil {
		return nil
	}
	delete(e.files, repoPath)
	if err := e.makeRoom(path.Join(repoPath, ".git/objects/pack"), true); err != nil {
		return err
	}
	list, err := ondisk.ReadOptional(filepath.Join(gitDir, hostPacks))
	if err != nil {
		return err
	}
	packs := strings.Fields(string(list))
	var stale Inheritance
	for dir, kept := range map[string][]string{".": {"objects"}, "objects": {"pack"}, "objects/pack": packs} {
		if err := stale.omitAllBut(filepath.Join(gitDir, dir), kept...); err != nil && !ondisk.IsAbsent(err) {
			return err
		}
	}
	for _, name := range stale.Omit {
		if err := os.RemoveAll(string(name)); err != nil {
			return err
		}
	}
	return nil
}

// makeRoom removes whatever stands where a file or a folder is about to be written.
func (e *estate) makeRoom(name string, folder bool) error {
	if e == nil {
		return nil
	}
	if !folder {
		delete(e.files, name)
	}
	if obstacle := ondisk.FileAbove(e.dir, name); obstacle != "" {
		return os.Remove(filepath.Join(e.dir, obstacle))
	}
	if info, err := os.Lstat(filepath.Join(e.dir, name)); folder && err == nil && info.IsDir() {
		return nil
	}
	return os.RemoveAll(filepath.Join(e.dir, name))
}

// divide lets each repository keep the files that it would have checked out, and removes the rest.
func (e *estate) divide(arrivals []*arrival) error {
	if e == nil {
		return nil
	}
	for _, a := range arrivals {
		a.kept = map[string]stamp{}
		if !a.Convert {
			e.claim(a)
		}
	}
	tree, err := os.OpenRoot(e.dir)
	if err != nil {
		return err
	}
	defer tree.Close()
	for name, old := range e.files {
		if old.Mode() == git.ModeGitlink {
			name = path.Join(name, ".git")
			err = errors.Join(err, tree.RemoveAll(name))
		} else if info, statErr := tree.Lstat(name); statErr == nil && !info.IsDir() && ondisk.FileAbove(e.dir, name) == "" {
			err = errors.Join(err, removeWithEmptyFolders(tree, name))
		}
	}
	return err
}

// claim moves the files that are already right from those that a repository checks out to those that it keeps.
func (e *estate) claim(a *arrival) {
	wanted := make(map[string]string, len(a.lists[listIndex]))
	for _, info := range a.lists[listIndex] {
		about, name, _ := strings.Cut(info, "\t")
		wanted[name] = about
	}
	names := a.lists[listCheckout]
	prefix := strings.TrimPrefix(a.Path+"/", "./")
	stamps := make([]stamp, len(names))
	onEachCore(len(names), func(i int) {
		if old := e.files[prefix+names[i]]; old.Regular() && old.Info == wanted[names[i]]+"\t"+prefix+names[i] {
			if found, mode := stampOf(e.dir + "/" + old.Path()); mode == unix.S_IFREG|uint32(old.Permissions(a.Umask)) {
				stamps[i] = found
			}
		}
	})

	a.lists[listCheckout] = nil
	a.kept = make(map[string]stamp, len(names))
	for i, name := range names {
		if stamps[i] == (stamp{}) {
			a.lists.add(listCheckout, name)
		} else {
			a.kept[name] = stamps[i]
			delete(e.files, prefix+name)
		}
	}
}

// stampKnown spares git from reading the files that the checkpoint or the host vouches for.
func (a *arrival) stampKnown() error {
	stamps := a.filteredStamps()
	if a.Intact {
		maps.Copy(stamps, a.kept)
	}
	if len(stamps) == 0 {
		return nil
	}
	checksum := sha1.New()
	if a.SHA256 {
		checksum = sha256.New()
	}
	return stampIndex(a.gitFile("index"), stamps, checksum)
}

// correct undoes what the checkpoint holds beyond its list: files that the old box changed or made
// meanwhile, and those that were ignored then and are not now. It reports whether there were any.
func (a *arrival) correct(ctx context.Context, unexpected [][]byte) (bool, error) {
	tree, err := os.OpenRoot(a.repo.Dir)
	if err != nil {
		return false, err
	}
	defer tree.Close()
	a.lists[listCheckout] = nil
	corrected := false
	for _, record := range unexpected {
		switch c := git.Change(record); {
		case a.kept[c.Path()] != stamp{}:
			a.lists.add(listCheckout, c.Path())
		case c.Untracked() && strings.HasSuffix(c.Path(), "/"):
			err = errors.Join(err, tree.RemoveAll(strings.TrimSuffix(c.Path(), "/")))
		case c.Untracked():
			err = errors.Join(err, removeWithEmptyFolders(tree, c.Path()))
		default:
			continue
		}
		corrected = true
	}
	if err != nil || !corrected {
		return false, err
	}
	return true, a.checkOut(ctx)
}
