package teleport

import (
	"context"
	"errors"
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
	return quarantine{repo, dir, withObjectDir(repo, dir)}, errors.Join(os.RemoveAll(dir), os.MkdirAll(filepath.Join(dir, "pack"), 0o777))
}

// withObjectDir runs git so that it writes new objects and packs to dir, not to the repository.
func withObjectDir(repo store.Repo, dir string) git.Repo {
	return repo.Git().WithObjectDir(dir, filepath.Join(repo.CommonDir, "objects"))
}

// admit moves the objects into the repository.
func (q quarantine) admit(ctx context.Context) error {
	from, to := filepath.Join(q.dir, "pack"), filepath.Join(q.repo.CommonDir, "objects/pack")
	files, err := os.ReadDir(from)
	if err := errors.Join(err, os.MkdirAll(to, 0o777)); err != nil {
		return err
	}
	for _, file := range files {
		name, isPack := strings.CutSuffix(file.Name(), ".pack")
		if !isPack {
			continue
		}
		if info, err := file.Info(); err == nil && info.Size() <= smallPack && !ondisk.Exists(filepath.Join(from, name+".promisor")) {
			if err := q.unpack(ctx, filepath.Join(from, file.Name())); err != nil {
				return err
			}
			continue
		}
		// Git takes a pack to exist once its index does.
		for _, extension := range []string{".pack", ".promisor", ".idx"} {
			if err := os.Rename(filepath.Join(from, name+extension), filepath.Join(to, name+extension)); err != nil && !ondisk.IsAbsent(err) {
				return err
			}
		}
	}
	return nil
}

func (q quarantine) unpack(ctx context.Context, pack string) error {
	file, err := os.Open(pack)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = q.repo.Git().Pipe(ctx, file, "unpack-objects", "-q")
	return err
}
