package ctl

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"agentbox/internal/git"
	"agentbox/internal/guestapi"
	"agentbox/internal/ondisk"
)

// lfsStore implements the Git LFS filter for an image that lacks git-lfs. The host's git-lfs is not used, because it
// would write to the user's LFS store, outside the box's quota.
type lfsStore struct {
	ctx context.Context
	dir string
	// download is the request for a file that the store lacks.
	download guestapi.GitRequest
}

func openLFSStore(ctx context.Context) (*lfsStore, error) {
	gitDir, err := git.Repo{}.Output(ctx, "rev-parse", "--path-format=absolute", "--git-common-dir")
	if err != nil {
		return nil, err
	}
	config, err := git.ReadConfig(ctx, git.Repo{})
	if err != nil {
		return nil, err
	}
	url := config.Get("remote.origin.url")
	for _, remote := range config.Subsections("remote", "url") {
		url = cmp.Or(url, config.Get("remote."+remote+".url"))
	}
	return &lfsStore{ctx: ctx, dir: config.LFSStore(gitDir), download: guestapi.GitRequest{Action: guestapi.GitLFS, GitDir: gitDir, URL: url}}, nil
}

func (s *lfsStore) convert(direction git.Direction, _ string, in io.Reader, out io.Writer) error {
	content := bufio.NewReader(in)
	start, err := content.Peek(git.MaxLFSPointer)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	pointer, isPointer := git.ParseLFSPointer(string(start))
	switch {
	case direction == git.Smudge && isPointer:
		return s.smudge(guestapi.LargeFile(pointer), start, out)
	case direction == git.Clean && !isPointer && len(start) > 0:
		return s.clean(content, out)
	}
	// Read all of the input first: git reads nothing until it has finished writing.
	unchanged, err := io.ReadAll(content)
	if err == nil {
		_, err = out.Write(unchanged)
	}
	return err
}

func (s *lfsStore) clean(content io.Reader, out io.Writer) error {
	file, err := createTemp(filepath.Join(s.dir, "tmp"), "clean-")
	if err != nil {
		return err
	}
	defer ondisk.Discard(file.Name())
	digest := sha256.New()
	size, err := io.Copy(io.MultiWriter(file, digest), content)
	id := hex.EncodeToString(digest.Sum(nil))
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	if err := s.add(file.Name(), id); err != nil {
		return err
	}
	_, err = fmt.Fprint(out, git.LFSPointer{ID: id, Size: size})
	return err
}

func (s *lfsStore) path(id string) string { return filepath.Join(s.dir, git.LFSObject(id)) }

func (s *lfsStore) add(file, id string) error {
	if err := os.MkdirAll(filepath.Dir(s.path(id)), 0o777); err != nil {
		return err
	}
	return os.Rename(file, s.path(id))
}

// smudge writes a large file's content. If the download fails it writes the pointer, as git-lfs in a box does.
func (s *lfsStore) smudge(large guestapi.LargeFile, pointer []byte, out io.Writer) error {
	if !ondisk.Exists(s.path(large.ID)) {
		request := s.download
		request.File = large
		downloaded, err := downloadLargeFile(s.ctx, request)
		if err != nil {
			fmt.Fprintf(os.Stderr, "agentbox: the large file %.10s stays a pointer: %v\n", large.ID, err)
			_, err = out.Write(pointer)
			return err
		}
		if err := s.add(downloaded, large.ID); err != nil {
			return err
		}
	}
	_, err := ondisk.CopyTo(out, s.path(large.ID))
	return err
}
