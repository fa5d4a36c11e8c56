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

// smallPack is the size up to which a pack is unpacked, so that each commit does not leave one.
const smallPack = 64 << 10

// quarantine is where objects from a box wait until they have been checked.
type quarantine struct {
	repo store.Repo
	dir  string
	// git writes objects here, and reads the repository's too.
	git git.Repo
}

func quarantineDir(repo store.Repo) string {
	return filepath.Join(repo.CommonDir, "agentbox", path.Base(repo.Refs))
}

// newQuarantine also clears away one that a crash has left. A box has one transfer at a time.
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

// accept moves the objects into the repository, and calls setRefs. Until that returns, no ref leads to
// them, so they stay in packs with .keep files, which `git gc --prune=now` leaves alone.
// The objects in private go where only the user can read them.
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
			_ = q.unpack(ctx, pack) // A pack that stays serves as well.
		}
	}
	return nil
}

func gcRunning(repo store.Repo) bool { return ondisk.Exists(filepath.Join(repo.CommonDir, "gc.pid")) }

// repoPackPath is where a file of a pack goes in the repository.
func (q quarantine) repoPackPath(name string) string {
	return filepath.Join(q.repo.CommonDir, "objects/pack", name)
}

// keepsDir has an empty file for each .keep file that this quarantine has made in the repository.
func (q quarantine) keepsDir() string { return filepath.Join(q.dir, "keeps") }

// movePacks moves each pack in behind a .keep file, and returns the names of those to unpack.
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
		// Git takes a pack to exist once its index does.
		for _, extension := range []string{".pack", ".promisor", ".idx"} {
			if err := os.Rename(filepath.Join(from, name+extension), q.repoPackPath(name+extension)); err != nil && !ondisk.IsAbsent(err) {
				return nil, err
			}
		}
	}
	return small, nil
}

// keep makes a .keep file, unless someone else has.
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

// unpack replaces an admitted pack with loose objects. Git writes none that the repository has, so
// it writes them to an empty folder, from which they move.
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

// moveLoose gives a new folder the mode that git chose, which follows core.sharedRepository.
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
