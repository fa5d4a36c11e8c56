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

// baseFiles holds the tracked files that a workspace has from its checkpoint. A capture is restored over them. Files
// that are already right keep their timestamps, so that builds stay incremental, and the others are removed. It is nil
// in a box without a checkpoint.
type baseFiles struct {
	dir string
	// files maps each path in the workspace to its index entry. A file is dropped from it once it is reused or
	// replaced.
	files map[string]git.Entry
}

func loadBaseFiles(w Workspace) (*baseFiles, error) {
	list := filepath.Join(w.StateDir, baseFilesList)
	content, err := ondisk.ReadOptional(list)
	if content == nil {
		return nil, err
	}
	entries := git.Split(string(content), 0)
	b := &baseFiles{dir: w.Dir, files: make(map[string]git.Entry, len(entries))}
	for _, info := range entries {
		b.files[git.Entry{Info: info}.Path()] = git.Entry{Info: info}
	}
	return b, os.Remove(list)
}

// clearGitDir deletes everything in a git directory but the history packs. The old box may have written more while the
// checkpoint was taken.
func (b *baseFiles) clearGitDir(repoPath, gitDir string) error {
	if b == nil {
		return nil
	}
	delete(b.files, repoPath)
	if err := b.makeRoom(path.Join(repoPath, ".git/objects/pack"), true); err != nil {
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

// makeRoom deletes anything that blocks writing a file or a folder at name.
func (b *baseFiles) makeRoom(name string, folder bool) error {
	if b == nil {
		return nil
	}
	if !folder {
		delete(b.files, name)
	}
	if obstacle := ondisk.FileAbove(b.dir, name); obstacle != "" {
		return os.Remove(filepath.Join(b.dir, obstacle))
	}
	if info, err := os.Lstat(filepath.Join(b.dir, name)); folder && err == nil && info.IsDir() {
		return nil
	}
	return os.RemoveAll(filepath.Join(b.dir, name))
}

// prune keeps the files that a repository would check out anyway, and deletes the rest.
func (b *baseFiles) prune(repos []*repoRestore) error {
	if b == nil {
		return nil
	}
	for _, r := range repos {
		r.kept = map[string]statData{}
		if !r.Convert {
			b.reuse(r)
		}
	}
	tree, err := os.OpenRoot(b.dir)
	if err != nil {
		return err
	}
	defer tree.Close()
	for name, old := range b.files {
		if old.Mode() == git.ModeGitlink {
			err = errors.Join(err, tree.RemoveAll(path.Join(name, ".git")))
		} else if info, statErr := tree.Lstat(name); statErr == nil && !info.IsDir() && ondisk.FileAbove(b.dir, name) == "" {
			err = errors.Join(err, removeWithEmptyFolders(tree, name))
		}
	}
	return err
}

// reuse takes the files that are already right off a repository's checkout list, and records them in r.kept.
func (b *baseFiles) reuse(r *repoRestore) {
	wanted := make(map[string]string, len(r.lists[repoapi.ListIndex]))
	for _, info := range r.lists[repoapi.ListIndex] {
		about, name, _ := strings.Cut(info, "\t")
		wanted[name] = about
	}
	names := r.lists[repoapi.ListCheckout]
	prefix := strings.TrimPrefix(r.Path+"/", "./")
	stats := make([]statData, len(names))
	parallelFor(len(names), func(i int) {
		if old := b.files[prefix+names[i]]; old.Regular() && old.Info == wanted[names[i]]+"\t"+prefix+names[i] {
			if found, mode := statDataOf(b.dir + "/" + old.Path()); mode == unix.S_IFREG|uint32(old.Permissions(r.Umask)) {
				stats[i] = found
			}
		}
	})

	r.lists[repoapi.ListCheckout] = nil
	for i, name := range names {
		if stats[i] == (statData{}) {
			r.lists.Add(repoapi.ListCheckout, name)
		} else {
			r.kept[name] = stats[i]
			delete(b.files, prefix+name)
		}
	}
}

// fillStatData writes stat data into the index for the files that are known to be clean, from the checkpoint or from
// the host, so that git does not read them.
func (r *repoRestore) fillStatData() error {
	stats := r.filteredStatData()
	if r.Intact {
		maps.Copy(stats, r.kept)
	}
	if len(stats) == 0 {
		return nil
	}
	checksum := sha1.New()
	if r.SHA256 {
		checksum = sha256.New()
	}
	return writeStatData(r.gitFile("index"), stats, checksum)
}

// removeStale fixes what the checkpoint holds beyond its list: files that the old box changed or created while it was
// taken, and files that are no longer ignored. It reports whether there were any.
func (r *repoRestore) removeStale(ctx context.Context, unexpected [][]byte) (bool, error) {
	tree, err := os.OpenRoot(r.repo.Dir)
	if err != nil {
		return false, err
	}
	defer tree.Close()
	r.lists[repoapi.ListCheckout] = nil
	removed := false
	for _, record := range unexpected {
		switch c := git.Change(record); {
		case r.kept[c.Path()] != statData{}:
			r.lists.Add(repoapi.ListCheckout, c.Path())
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
	return true, r.checkOut(ctx)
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
