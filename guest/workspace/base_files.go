package workspace

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"errors"
	"maps"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"agentbox/internal/git"
	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/ondisk"
)

// baseFiles is what a workspace has from its checkpoint. A capture is restored over it, so that the
// result is exact, and files that need no change keep their times for the builds that depend on them.
// The nil estate is that of an empty workspace.
type baseFiles struct {
	dir string
	// files maps paths in the workspace to their index entries, until they are claimed.
	files map[string]git.Entry
}

func loadBaseFiles(w Workspace) (*baseFiles, error) {
	list := filepath.Join(w.StateDir, baseFilesList)
	content, err := ondisk.ReadOptional(list)
	if content == nil {
		return nil, err
	}
	entries := git.Split(string(content), 0)
	e := &baseFiles{dir: w.Dir, files: make(map[string]git.Entry, len(entries))}
	for _, info := range entries {
		e.files[git.Entry{Info: info}.Path()] = git.Entry{Info: info}
	}
	return e, os.Remove(list)
}

// clearGitDir leaves only the packs of the history, whatever the old box wrote while its checkpoint
// was being taken.
func (e *baseFiles) clearGitDir(repoPath, gitDir string) error {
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
	var stale pathList
	for dir, kept := range map[string][]string{".": {"objects"}, "objects": {"pack"}, "objects/pack": packs} {
		if err := stale.addAllExcept(filepath.Join(gitDir, dir), kept...); err != nil && !ondisk.IsAbsent(err) {
			return err
		}
	}
	for _, name := range stale {
		if err := os.RemoveAll(string(name)); err != nil {
			return err
		}
	}
	return nil
}

// makeRoom removes whatever stands where a file or a folder is about to be written.
func (e *baseFiles) makeRoom(name string, folder bool) error {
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

// prune lets each repository keep the files that it would have checked out, and removes the rest.
func (e *baseFiles) prune(repos []*repoRestore) error {
	if e == nil {
		return nil
	}
	for _, a := range repos {
		a.kept = map[string]statData{}
		if !a.Convert {
			e.reuse(a)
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

// reuse moves the files that are already right from those that a repository checks out to those that it keeps.
func (e *baseFiles) reuse(a *repoRestore) {
	wanted := make(map[string]string, len(a.lists[repoapi.ListIndex]))
	for _, info := range a.lists[repoapi.ListIndex] {
		about, name, _ := strings.Cut(info, "\t")
		wanted[name] = about
	}
	names := a.lists[repoapi.ListCheckout]
	prefix := strings.TrimPrefix(a.Path+"/", "./")
	stats := make([]statData, len(names))
	parallelFor(len(names), func(i int) {
		if old := e.files[prefix+names[i]]; old.Regular() && old.Info == wanted[names[i]]+"\t"+prefix+names[i] {
			if found, mode := statDataOf(e.dir + "/" + old.Path()); mode == unix.S_IFREG|uint32(old.Permissions(a.Umask)) {
				stats[i] = found
			}
		}
	})

	a.lists[repoapi.ListCheckout] = nil
	a.kept = make(map[string]statData, len(names))
	for i, name := range names {
		if stats[i] == (statData{}) {
			a.lists.Add(repoapi.ListCheckout, name)
		} else {
			a.kept[name] = stats[i]
			delete(e.files, prefix+name)
		}
	}
}

// fillStatData spares git from reading the files that the checkpoint or the host vouches for.
func (a *repoRestore) fillStatData() error {
	stats := a.filteredStatData()
	if a.Intact {
		maps.Copy(stats, a.kept)
	}
	if len(stats) == 0 {
		return nil
	}
	checksum := sha1.New()
	if a.SHA256 {
		checksum = sha256.New()
	}
	return writeStatData(a.gitFile("index"), stats, checksum)
}

// removeStale undoes what the checkpoint holds beyond its list: files that the old box changed or made
// meanwhile, and those that were ignored then and are not now. It reports whether there were any.
func (a *repoRestore) removeStale(ctx context.Context, unexpected [][]byte) (bool, error) {
	tree, err := os.OpenRoot(a.repo.Dir)
	if err != nil {
		return false, err
	}
	defer tree.Close()
	a.lists[repoapi.ListCheckout] = nil
	removed := false
	for _, record := range unexpected {
		switch c := git.Change(record); {
		case a.kept[c.Path()] != statData{}:
			a.lists.Add(repoapi.ListCheckout, c.Path())
		case c.Untracked() && strings.HasSuffix(c.Path(), "/"):
			err = errors.Join(err, tree.RemoveAll(strings.TrimSuffix(c.Path(), "/")))
		case c.Untracked():
			err = errors.Join(err, removeWithEmptyFolders(tree, c.Path()))
		default:
			continue
		}
		removed = true
	}
	if err != nil || !removed {
		return false, err
	}
	return true, a.checkOut(ctx)
}

func removeWithEmptyFolders(tree *os.Root, name string) error {
	if err := tree.Remove(name); err != nil {
		return err
	}
	// Removing a folder fails unless it is empty.
	dir := path.Dir(name)
	for dir != "." && tree.Remove(dir) == nil {
		dir = path.Dir(dir)
	}
	return nil
}

// parallelFor calls f for each number below n. Each core gets one range of consecutive numbers.
func parallelFor(n int, f func(i int)) {
	var workers sync.WaitGroup
	cores := runtime.GOMAXPROCS(0)
	for core := range cores {
		workers.Go(func() {
			for i := n * core / cores; i < n*(core+1)/cores; i++ {
				f(i)
			}
		})
	}
	workers.Wait()
}
