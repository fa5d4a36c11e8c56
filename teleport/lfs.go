package teleport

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
	"regexp"

	"github.com/google/renameio/v2"

	"agentbox/internal/git"
	"agentbox/internal/link"
	"agentbox/internal/ondisk"
	"agentbox/internal/store"
)

// An LFS pointer is a blob of about this size that names a large file by its SHA-256.
const minPointer, maxPointer = 100, 1024

var lfsPointer = regexp.MustCompile(`(?m)^oid sha256:([0-9a-f]{64})$`)

// addLFSObjects sends the large files that any of blobs points at, where the host has them.
// Those of clean files need not be sent: git-lfs in the box stores each file that it reads.
func (k *checkout) addLFSObjects(ctx context.Context, blobs []string) error {
	dir := k.config.LFSStore(k.CommonDir)
	if !ondisk.Exists(filepath.Join(dir, "objects")) {
		return nil
	}
	objects, err := git.LookupObjects(ctx, k.Git(), blobs...)
	if err != nil {
		return err
	}
	var small []string
	for _, object := range objects {
		if object.Size >= minPointer && object.Size < maxPointer {
			small = append(small, object.ID)
		}
	}
	contents, err := k.Git().Pipe(ctx, git.Join(small, '\n'), "cat-file", "--batch")
	for _, match := range lfsPointer.FindAllStringSubmatch(contents, -1) {
		if name := git.LFSObject(match[1]); ondisk.Exists(filepath.Join(dir, name)) {
			k.gitFiles["lfs/"+name] = filepath.Join(dir, name)
		}
	}
	return err
}

func listLFSObjects(gitDir string) (ids []string, err error) {
	err = filepath.WalkDir(filepath.Join(gitDir, "lfs/objects"), func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && git.IsLFSID(entry.Name()) {
			ids = append(ids, entry.Name())
		}
		return err
	})
	if ondisk.IsAbsent(err) {
		err = nil
	}
	return ids, err
}

func sendLFSObject(_ context.Context, request lfsRequest, stream io.ReadWriter) (none link.None, err error) {
	file, err := os.Open(filepath.Join(request.GitDir, "lfs", git.LFSObject(request.ID)))
	if err != nil {
		return none, err
	}
	defer file.Close()
	_, err = io.Copy(stream, file)
	return none, err
}

func offerLFSObjects(_ context.Context, gitDir string) ([]string, error) {
	return listLFSObjects(gitDir)
}

// FetchLargeFiles brings the large files of a repository in the box, for a push that cannot wait
// until they have landed.
func (c *Fetcher) FetchLargeFiles(ctx context.Context, repo store.Repo, boxGitDir string) error {
	ids, err := opLFSObjects.Call(ctx, c.Client, boxGitDir)
	if err != nil {
		return err
	}
	return c.fetchLFS(ctx, repo, holding{GitDir: boxGitDir, LFS: ids})
}

// fetchLFS copies the large files that the host lacks. Without them, the box's commits would
// land as pointers to nothing.
func (c *Fetcher) fetchLFS(ctx context.Context, repo store.Repo, h holding) error {
	if len(h.LFS) == 0 {
		return nil
	}
	config, err := git.ReadConfig(ctx, repo.Git())
	if err != nil {
		return err
	}
	// The box's store does not say which of its files only their owner could read.
	mode := fs.FileMode(0o600)
	if config.Get("core.sharedrepository") != "umask" && config.Bool("core.sharedrepository", false) {
		mode = 0o666
	}
	for _, id := range h.LFS {
		if !git.IsLFSID(id) {
			return fmt.Errorf("the box named %q as a large file", id)
		}
		if target := filepath.Join(config.LFSStore(repo.CommonDir), git.LFSObject(id)); !ondisk.Exists(target) {
			if err := c.fetchLFSObject(ctx, lfsRequest{GitDir: h.GitDir, ID: id}, target, mode); err != nil {
				return fmt.Errorf("fetch the large file %s: %w", id, err)
			}
		}
	}
	return nil
}

func (c *Fetcher) fetchLFSObject(ctx context.Context, request lfsRequest, target string, mode fs.FileMode) (err error) {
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
	_, err = opLFSObject.Stream(ctx, c.Client, request, func(stream io.ReadWriteCloser) (err error) {
		received, err = c.receive(io.MultiWriter(file, digest), stream)
		return err
	})
	if err != nil {
		return err
	}
	if hex.EncodeToString(digest.Sum(nil)) != request.ID {
		return errors.New("its content does not match its name")
	}
	c.Received += received
	return file.CloseAtomicallyReplace()
}
