package landing

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/ondisk"
	"agentbox/internal/privatefile"
	"agentbox/internal/store"
	"agentbox/internal/text"
)

// If a box commits a file that only its owner can read, the blob lands in a private pack, which only the user can
// read. The pack's .keep file lists its blobs, and stops `git gc` from copying them into a world-readable pack.
const (
	privateKeepHeader = "agentbox: blobs of files that only their owner can read\n"
	// maxPrivatePacks is the number of private packs at which they are merged into one.
	maxPrivatePacks = 16
)

// privateObjects returns the objects whose file is private on the host or in the box. listed is the output of `git
// rev-list --objects`.
func (f *Fetcher) privateObjects(ctx context.Context, repo store.Repo, boxGitDir, listed string) (ids []string, err error) {
	var objects []repoapi.NamedObject
	for _, line := range git.Split(listed, '\n') {
		if id, name, _ := strings.Cut(line, " "); filepath.IsLocal(name) && id != git.FormatOf(id).Hash("blob", nil) {
			objects = append(objects, repoapi.NamedObject{ID: id, Name: text.Exact(name)})
		}
	}
	if len(objects) == 0 {
		return nil, nil
	}
	ids, err = repoapi.OpPrivateAmong.Stream(ctx, f.Client, boxGitDir, repoapi.WriteRequest(objects))
	for _, object := range objects {
		if privatefile.OwnerOnly(repo.WorkTree, string(object.Name)) {
			ids = append(ids, object.ID)
		}
	}
	return ids, err
}

// readByOthers reports whether another user could read a pack of the quarantine, once that is in the repository.
func (q quarantine) readByOthers(pack string) bool {
	for file, bits := range map[string]fs.FileMode{q.repo.CommonDir: 0o011, q.repoPackPath(""): 0o011, pack: 0o044} {
		if info, err := os.Stat(file); err == nil && info.Mode()&bits == 0 {
			return false
		}
	}
	return true
}

// privatePacks lists the blobs of each private pack of the repository, by its path without an extension.
func privatePacks(commonDir string) (map[string][]string, error) {
	packs := map[string][]string{}
	dir := filepath.Join(commonDir, "objects/pack")
	keeps, err := fs.Glob(os.DirFS(dir), "*.keep")
	for _, keep := range keeps {
		content, readErr := ondisk.ReadOptional(filepath.Join(dir, keep))
		if ids, found := strings.CutPrefix(string(content), privateKeepHeader); found {
			packs[filepath.Join(dir, strings.TrimSuffix(keep, ".keep"))] = strings.Fields(ids)
		} else if !errors.Is(readErr, fs.ErrPermission) {
			err = errors.Join(err, readErr)
		}
	}
	return packs, err
}

// blobsIn lists the blobs of private packs, sorted and without duplicates.
func blobsIn(packs map[string][]string) []string {
	return text.Unique(slices.Concat(slices.Collect(maps.Values(packs))...))
}

// PrivateBlobs returns the ids of the blobs in a repository's private packs.
func PrivateBlobs(commonDir string) (map[string]bool, error) {
	packs, err := privatePacks(commonDir)
	return text.SetOf(blobsIn(packs)), err
}

// AddPrivateBlobs copies blobs into a private pack of the repository to, unless it has them already.
func AddPrivateBlobs(ctx context.Context, from, to git.Repo, commonDir string, ids []string) error {
	present, err := git.ExistingIDs(ctx, to.WithEnv("GIT_NO_LAZY_FETCH=1"), ids...)
	missing := slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return slices.Contains(present, id) })
	if len(missing) == 0 || err != nil {
		return err
	}
	dir, err := os.MkdirTemp(filepath.Join(commonDir, "objects"), "tmp_agentbox")
	if err != nil {
		return err
	}
	defer ondisk.Discard(dir)
	q := quarantine{repo: store.Repo{CommonDir: commonDir}, dir: dir, git: to.WithObjectDir(dir)}
	if err := git.CopyObjects(ctx, from, q.git, missing, nil); err != nil {
		return err
	}
	_, err = q.addPrivatePack(ctx, missing)
	return err
}

// acceptPrivate moves the given objects from the quarantine's packs into a private pack. It does the same for objects
// that are already private, because git copies delta bases into a pack that it receives.
func (q quarantine) acceptPrivate(ctx context.Context, ids []string) error {
	earlier, err := privatePacks(q.repo.CommonDir)
	if err != nil || len(ids) == 0 && len(earlier) == 0 {
		return err
	}
	private := text.SetOf(slices.Concat(ids, blobsIn(earlier)))
	indexes, err := fs.Glob(os.DirFS(q.dir), "pack/*.idx")
	for _, index := range indexes {
		if pack := filepath.Join(q.dir, strings.TrimSuffix(index, ".idx")); q.readByOthers(pack + ".pack") {
			err = errors.Join(err, q.splitPack(ctx, pack, private))
		}
	}
	if err != nil || len(earlier) < maxPrivatePacks {
		return err
	}
	return q.joinPrivatePacks(ctx, earlier)
}

func (q quarantine) splitPack(ctx context.Context, pack string, private map[string]bool) error {
	packed, err := listPack(ctx, q.git, pack+".idx")
	if err != nil {
		return err
	}
	privateIDs := slices.DeleteFunc(slices.Clone(packed), func(id string) bool { return !private[id] })
	if len(privateIDs) == 0 {
		return nil
	}
	if _, err := q.addPrivatePack(ctx, privateIDs); err != nil {
		return err
	}
	public, err := q.writePack(ctx, slices.DeleteFunc(packed, func(id string) bool { return private[id] }), "pack")
	if err == nil && ondisk.Exists(pack+".promisor") {
		err = os.Rename(pack+".promisor", public+".promisor")
	}
	return errors.Join(err, removePack(pack))
}

// writePack packs exactly these objects in a folder of the quarantine, and returns the pack's path without an extension.
func (q quarantine) writePack(ctx context.Context, ids []string, folder string) (string, error) {
	prefix := filepath.Join(q.dir, folder, "pack")
	if err := os.MkdirAll(filepath.Dir(prefix), 0o700); err != nil {
		return "", err
	}
	repo := q.git.WithConfig("pack.packSizeLimit", "0")
	hash, err := repo.Pipe(ctx, git.Join(ids, '\n'), "pack-objects", "-q", "--window=0", "--delta-base-offset", prefix)
	return prefix + "-" + strings.TrimSpace(hash), err
}

func (q quarantine) addPrivatePack(ctx context.Context, ids []string) (packPath string, err error) {
	pack, err := q.writePack(ctx, ids, "private")
	if err != nil {
		return "", err
	}
	packPath = q.repoPackPath(filepath.Base(pack))
	if err := os.MkdirAll(q.repoPackPath(""), 0o777); err != nil {
		return "", err
	}
	if err := os.WriteFile(pack+".keep", append([]byte(privateKeepHeader), git.Lines(ids)...), 0o400); err != nil {
		return "", err
	}
	// The index goes last, because git uses a pack as soon as its index exists.
	for _, extension := range []string{".keep", ".pack", ".idx"} {
		if err := os.Chmod(pack+extension, 0o400); err != nil {
			return "", err
		}
		if err := os.Rename(pack+extension, packPath+extension); err != nil {
			return "", err
		}
	}
	return packPath, nil
}

func (q quarantine) joinPrivatePacks(ctx context.Context, packs map[string][]string) error {
	present, err := git.ExistingIDs(ctx, q.git.WithEnv("GIT_NO_LAZY_FETCH=1"), blobsIn(packs)...)
	if err != nil {
		return err
	}
	joined, err := q.addPrivatePack(ctx, present)
	if err != nil {
		return err
	}
	delete(packs, joined)
	for pack := range packs {
		err = errors.Join(err, removePack(pack))
	}
	return err
}

func removePack(pack string) (err error) {
	for _, extension := range []string{".idx", ".pack", ".rev", ".keep"} {
		err = errors.Join(err, os.RemoveAll(pack+extension))
	}
	return err
}
