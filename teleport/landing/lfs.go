package landing

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"agentbox/internal/git"
	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/ondisk"
	"agentbox/internal/store"
)

// FetchLargeFiles fetches the LFS files of a repository in the box. A push calls it, since it cannot wait for the next
// landing.
func (f *Fetcher) FetchLargeFiles(ctx context.Context, repo store.Repo, boxGitDir string) error {
	ids, err := repoapi.OpLFSObjects.Call(ctx, f.Client, boxGitDir)
	if err != nil {
		return err
	}
	return f.fetchLFS(ctx, repo, repoapi.RepoRefs{GitDir: boxGitDir, LFS: ids})
}

// fetchLFS fetches the LFS files that the host lacks, so that the pointers in the box's commits can be checked out.
func (f *Fetcher) fetchLFS(ctx context.Context, repo store.Repo, source repoapi.RepoRefs) error {
	if len(source.LFS) == 0 {
		return nil
	}
	config, err := git.ReadConfig(ctx, repo.Git())
	if err != nil {
		return err
	}
	// The box's LFS store does not show which files were private, so treat all as private unless the repository is
	// shared.
	mode := fs.FileMode(0o600)
	if config.Get("core.sharedrepository") != "umask" && config.Bool("core.sharedrepository", false) {
		mode = 0o666
	}
	for _, id := range source.LFS {
		if !git.IsLFSID(id) {
			return fmt.Errorf("the box named %q as a large file", id)
		}
		if target := filepath.Join(config.LFSStore(repo.CommonDir), git.LFSObject(id)); !ondisk.Exists(target) {
			if err := f.fetchLFSObject(ctx, repoapi.LFSRequest{GitDir: source.GitDir, ID: id}, target, mode); err != nil {
				return fmt.Errorf("fetch the large file %s: %w", id, err)
			}
		}
	}
	return nil
}

func (f *Fetcher) fetchLFSObject(ctx context.Context, request repoapi.LFSRequest, target string, mode fs.FileMode) (err error) {
	if err := os.MkdirAll(filepath.Dir(target), 0o777); err != nil {
		return err
	}
	file, err := renameio.NewPendingFile(target, renameio.WithTempDir(filepath.Dir(target)), renameio.WithPermissions(mode))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Cleanup()) }()

	digest := sha256.New()
	var received int64
	_, err = repoapi.OpLFSObject.Stream(ctx, f.Client, request, func(stream io.ReadWriteCloser) (err error) {
		received, err = f.receive(io.MultiWriter(file, digest), stream)
		return err
	})
	if err != nil {
		return err
	}
	if hex.EncodeToString(digest.Sum(nil)) != request.ID {
		return errors.New("its content does not match its name")
	}
	f.Received += received
	return file.CloseAtomicallyReplace()
}
