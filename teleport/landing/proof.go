package landing

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/link"
	"agentbox/internal/ondisk"
	"agentbox/internal/text"
)

// newObjects lists the objects that ids reach, and that neither the box's private refs nor known do. The result is the
// output of `git rev-list --objects`.
func (q quarantine) newObjects(ctx context.Context, ids []string, known ...string) (string, error) {
	args := []string{"rev-list", "--objects", "--missing=allow-any", "--stdin", "--not", "--glob=" + q.repo.Refs + "/*"}
	return q.git.WithEnv("GIT_NO_REPLACE_OBJECTS=1").Pipe(ctx, git.Join(ids, '\n'), append(args, known...)...)
}

// checkSent makes the box prove that it has every new object that ids reach. listed is the result of newObjects.
//
// Otherwise a commit could refer by id to an object that only the host has, such as a stashed file, and a push would
// publish it. Objects that the box was given, or can fetch from a remote, need no proof.
func (f *Fetcher) checkSent(ctx context.Context, q quarantine, boxGitDir string, ids []string, listed string) error {
	if listed == "" || q.repo.Borrowed {
		return nil
	}
	sent, err := packedIn(ctx, q.git, q.dir)
	if err != nil || len(notAmong(listed, sent)) == 0 {
		return err
	}
	if listed, err = q.newObjects(ctx, ids, "--remotes"); err != nil {
		return err
	}
	unsent := notAmong(listed, sent)
	if len(unsent) == 0 {
		return nil
	}
	// Git does not fetch objects that the host already has, so ask the box for those separately.
	dir := filepath.Join(q.dir, "proof")
	defer ondisk.Discard(dir)
	uncounted := Fetcher{Quota: f.Quota}
	err = uncounted.receivePack(ctx, q.repo, dir, func(receive func(io.ReadWriteCloser) error) error {
		_, err := repoapi.OpSendObjects.Stream(ctx, f.Client, boxGitDir, func(stream io.ReadWriteCloser) error {
			return errors.Join(repoapi.WriteRequest(unsent)(stream), receive(stream))
		})
		return err
	})
	if ctx.Err() != nil || errors.Is(err, link.ErrLost) || errors.Is(err, errQuota) {
		return err
	}
	if err == nil {
		sent, err = packedIn(ctx, q.git, dir)
	}
	if err != nil || slices.ContainsFunc(unsent, func(id string) bool { return !sent[id] }) {
		return errors.New("its history names objects that the box does not have")
	}
	return nil
}

func notAmong(listed string, objects map[string]bool) (ids []string) {
	for _, line := range git.Split(listed, '\n') {
		if id, _, _ := strings.Cut(line, " "); !objects[id] {
			ids = append(ids, id)
		}
	}
	return ids
}

// packedIn returns the objects in the packs of an object folder.
func packedIn(ctx context.Context, repo git.Repo, dir string) (map[string]bool, error) {
	var objects []string
	indexes, err := fs.Glob(os.DirFS(dir), "pack/*.idx")
	for _, index := range indexes {
		ids, listErr := listPack(ctx, repo, filepath.Join(dir, index))
		err = errors.Join(err, listErr)
		objects = append(objects, ids...)
	}
	return text.SetOf(objects), err
}

func listPack(ctx context.Context, repo git.Repo, index string) (ids []string, err error) {
	file, err := os.Open(index)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	out, err := repo.Pipe(ctx, file, "show-index")
	if err != nil {
		return nil, fmt.Errorf("list a pack: %w", err)
	}
	for _, line := range git.Split(out, '\n') {
		ids = append(ids, strings.Fields(line)[1])
	}
	return ids, nil
}
