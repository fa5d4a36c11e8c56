package landing

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"

	"agentbox/internal/git"
	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/link"
	"agentbox/internal/store"
	"agentbox/internal/text"
)

// Snapshot fetches the current files of a repository in the box, as a commit, into the object folder dir. The user's
// repository gets no objects. have lists commits that need not be sent. With largeFiles, the LFS files are also
// fetched, into the user's LFS store.
func (f *Fetcher) Snapshot(ctx context.Context, repo store.Repo, have []string, dir string, largeFiles bool) (repoapi.Snapshot, error) {
	var answer repoapi.SnapshotAnswer
	err := f.receivePack(ctx, repo, dir, func(receive func(io.ReadWriteCloser) error) (err error) {
		answer, err = repoapi.OpSnapshot.Stream(ctx, f.Client, repoapi.SnapshotRequest{Path: repo.Path, Have: have, Store: largeFiles}, receive)
		return err
	})
	if errors.Is(err, errQuota) {
		return repoapi.Snapshot{}, f.nameLargest(ctx, repo, err)
	} else if err != nil || answer.Work == "" {
		return repoapi.Snapshot{}, err
	}
	ids := append(git.NonEmpty(answer.Work, answer.Head), answer.Merging...)
	if i := slices.IndexFunc(ids, func(id string) bool { return !git.IsID(id) || len(id) != len(repo.Base) }); i >= 0 {
		return repoapi.Snapshot{}, fmt.Errorf("the box returned an invalid commit id: %q", ids[i])
	}
	if largeFiles {
		err = f.FetchLargeFiles(ctx, repo, answer.GitDir)
	}
	return answer.Snapshot, err
}

func (f *Fetcher) nameLargest(ctx context.Context, repo store.Repo, quotaErr error) error {
	if repo.Problem != "" {
		quotaErr = fmt.Errorf("%w\nNot landed: %s", quotaErr, repo.Problem)
	}
	largest, err := repoapi.OpLargest.Call(ctx, f.Client, repo.Path)
	if err != nil || largest.Name == "" {
		return quotaErr
	}
	return fmt.Errorf("%w\nIts largest uncommitted file is %.300s (%s): have the box ignore or remove it",
		quotaErr, text.Line(path.Join(repo.Path, string(largest.Name))), text.Bytes(largest.Size))
}

// FetchBase fetches the commit of the files as they were teleported into the object folder dir.
func (f *Fetcher) FetchBase(ctx context.Context, repo store.Repo, dir string) error {
	// These files came from the user, so they get the whole quota.
	uncounted := Fetcher{Client: f.Client, Quota: f.Quota}
	err := uncounted.receivePack(ctx, repo, dir, func(receive func(io.ReadWriteCloser) error) error {
		_, err := repoapi.OpBase.Stream(ctx, f.Client, repoapi.BaseRequest{Path: repo.Path, Base: repo.Base, Start: repo.Start}, receive)
		return err
	})
	if err != nil {
		return err
	}
	return WithObjectDir(repo, dir).Run(ctx, "cat-file", "-e", repo.Base+"^{tree}")
}

// receivePack stores the pack that request streams in the object folder dir, and has git validate it. The pack must
// fit in the remaining quota, but is not added to Received.
func (f *Fetcher) receivePack(ctx context.Context, repo store.Repo, dir string, request func(receive func(io.ReadWriteCloser) error) error) error {
	if err := os.MkdirAll(filepath.Join(dir, "pack"), 0o700); err != nil {
		return err
	}
	file, err := os.Create(filepath.Join(dir, "pack", "pack-"+store.NewID()+".pack"))
	if err != nil {
		return err
	}
	var size int64
	err = request(func(stream io.ReadWriteCloser) (err error) {
		size, err = f.receive(file, stream)
		return err
	})
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	if size == 0 {
		return os.Remove(file.Name())
	}
	return WithObjectDir(repo, dir).WithConfig("core.fsync", "none").Run(ctx, "index-pack", "--fsck-objects", file.Name())
}

// Present returns those of names that are files in the box, even if git ignores them.
func (f *Fetcher) Present(ctx context.Context, repo store.Repo, names []text.Exact) ([]text.Exact, error) {
	if len(names) == 0 {
		return nil, nil
	}
	return repoapi.OpPresent.Stream(ctx, f.Client, repo.Path, repoapi.WriteRequest(names))
}

const maxEnvFiles = 200

// IgnoredFiles reads the box's ignored env files, and its agentbox.yaml if that is ignored.
func IgnoredFiles(ctx context.Context, client *link.Client, repo store.Repo) ([]repoapi.IgnoredFile, error) {
	files, err := repoapi.OpIgnoredFiles.Call(ctx, client, repo.Path)
	if len(files) > maxEnvFiles {
		return nil, fmt.Errorf("the box has more than %d env files", maxEnvFiles)
	}
	return slices.DeleteFunc(files, func(file repoapi.IgnoredFile) bool { return !repoapi.IsDownloadable(string(file.Name)) }), err
}
