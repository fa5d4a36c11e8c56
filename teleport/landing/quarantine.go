package landing

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/ondisk"
	"agentbox/internal/store"
)

// smallPack is the size up to which a fetched pack is unpacked, so that packs do not pile up with each commit.
const smallPack = 64 << 10

// quarantine is an object folder that holds a box's objects until they are validated.
type quarantine struct {
	repo store.Repo
	dir  string
	// git writes objects here, and reads the repository's too.
	git git.Repo
}

func quarantineDir(repo store.Repo) string {
	return filepath.Join(repo.CommonDir, "agentbox", path.Base(repo.Refs))
}

// newQuarantine creates a box's quarantine, and first deletes any that a crash left. A box has one transfer at a time.
func newQuarantine(repo store.Repo) (quarantine, error) {
	dir := quarantineDir(repo)
	q := quarantine{repo: repo, dir: dir, git: WithObjectDir(repo, dir)}
	if err := repo.CheckPresent(); err != nil {
		return q, err
	}
	if err := ClearQuarantine(repo); err != nil {
		return q, err
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o777); err != nil {
		return q, err
	}
	return q, os.MkdirAll(filepath.Join(dir, "pack"), 0o700)
}

// ClearQuarantine removes a box's quarantine, and the .keep files that a crash has left for its packs.
// The caller holds the box's landing lock.
func ClearQuarantine(repo store.Repo) error {
	q := quarantine{repo: repo, dir: quarantineDir(repo)}
	if err := q.removeKeeps(); err != nil {
		return err
	}
	return os.RemoveAll(q.dir)
}

// WithObjectDir runs git so that it writes new objects and packs to dir, not to the repository.
func WithObjectDir(repo store.Repo, dir string) git.Repo {
	return repo.Git().WithObjectDir(dir, filepath.Join(repo.CommonDir, "objects"))
}

// accept moves the objects into the repository, and calls setRefs. Until setRefs returns, .keep files protect the
// packs from `git gc --prune=now`. The objects in private go into a private pack.
func (q quarantine) accept(ctx context.Context, private []string, setRefs func() error) error {
	if err := q.acceptPrivate(ctx, private); err != nil {
		return fmt.Errorf("store the files that only their owner can read: %w", err)
	}
	small, err := q.movePacks()
	if err == nil {
		err = setRefs()
	}
	if err := errors.Join(err, q.removeKeeps()); err != nil {
		return err
	}
	for _, pack := range small {
		// A gc that is running may have listed the refs already, and would prune loose objects.
		if !gcRunning(q.repo) {
			_ = q.unpack(ctx, pack) // On failure the objects stay in the pack.
		}
	}
	return nil
}

func gcRunning(repo store.Repo) bool { return ondisk.Exists(filepath.Join(repo.CommonDir, "gc.pid")) }

// repoPackPath is the path of a file in the repository's pack folder.
func (q quarantine) repoPackPath(name string) string {
	return filepath.Join(q.repo.CommonDir, "objects/pack", name)
}

// keepsDir records the .keep files that this quarantine has created, so that they can be deleted after a crash.
func (q quarantine) keepsDir() string { return filepath.Join(q.dir, "keeps") }

// movePacks moves each pack into the repository with a .keep file, and returns the names of the small ones to unpack.
func (q quarantine) movePacks() (small []string, err error) {
	from := filepath.Join(q.dir, "pack")
	files, err := os.ReadDir(from)
	if err := errors.Join(err, os.MkdirAll(q.repoPackPath(""), 0o777), os.MkdirAll(q.keepsDir(), 0o777)); err != nil {
		return nil, err
	}
	for _, file := range files {
		name, isPack := strings.CutSuffix(file.Name(), ".pack")
		if !isPack {
			continue
		}
		info, err := file.Info()
		if err != nil {
			return nil, err
		}
		isNew := !ondisk.Exists(q.repoPackPath(name + ".pack"))
		if isNew && info.Size() <= smallPack && !ondisk.Exists(filepath.Join(from, name+".promisor")) {
			small = append(small, name)
		}
		if err := q.keep(name + ".keep"); err != nil {
			return nil, err
		}
		// The index goes last, because git uses a pack as soon as its index exists.
		for _, extension := range []string{".pack", ".promisor", ".idx"} {
			if err := os.Rename(filepath.Join(from, name+extension), q.repoPackPath(name+extension)); err != nil && !ondisk.IsAbsent(err) {
				return nil, err
			}
		}
	}
	return small, nil
}

// keep creates a .keep file, unless it exists.
func (q quarantine) keep(name string) error {
	if ondisk.Exists(q.repoPackPath(name)) {
		return nil
	}
	if err := os.WriteFile(filepath.Join(q.keepsDir(), name), nil, 0o666); err != nil {
		return err
	}
	return os.WriteFile(q.repoPackPath(name), []byte("agentbox is landing this pack\n"), 0o666)
}

func (q quarantine) removeKeeps() error {
	keeps, err := os.ReadDir(q.keepsDir())
	if ondisk.IsAbsent(err) {
		return nil
	}
	for _, keep := range keeps {
		err = errors.Join(err, os.RemoveAll(q.repoPackPath(keep.Name())))
	}
	return err
}

// unpack replaces an accepted pack with loose objects. Git skips objects that the repository has, so they are unpacked
// into an empty folder and then moved.
func (q quarantine) unpack(ctx context.Context, name string) error {
	pack, err := os.Open(q.repoPackPath(name + ".pack"))
	if err != nil {
		return err
	}
	defer pack.Close()
	loose := filepath.Join(q.dir, name)
	if err := os.Mkdir(loose, 0o777); err != nil {
		return err
	}
	if _, err := q.repo.Git().WithObjectDir(loose).Pipe(ctx, pack, "unpack-objects", "-q"); err != nil {
		return err
	}
	objects, err := fs.Glob(os.DirFS(loose), "??/*")
	if err != nil {
		return err
	}
	for _, object := range objects {
		if err := moveLoose(filepath.Join(loose, object), filepath.Join(q.repo.CommonDir, "objects", object)); err != nil {
			return err
		}
	}
	if gcRunning(q.repo) {
		return nil
	}
	return errors.Join(os.Remove(q.repoPackPath(name+".idx")), os.Remove(pack.Name()))
}

// moveLoose moves a loose object. A new folder gets the mode that git chose, which follows core.sharedRepository.
func moveLoose(from, to string) error {
	if os.Mkdir(filepath.Dir(to), 0o777) == nil {
		info, err := os.Stat(filepath.Dir(from))
		if err != nil {
			return err
		}
		if err := os.Chmod(filepath.Dir(to), info.Mode()); err != nil {
			return err
		}
	}
	return os.Rename(from, to)
}
