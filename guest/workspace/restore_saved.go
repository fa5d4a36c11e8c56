package workspace

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"agentbox/internal/git"
	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/link"
	"agentbox/internal/ondisk"
	"agentbox/internal/text"
)

// restorer fills the workspace from a saved box, which takes several operations.
type restorer struct {
	workspace Workspace

	mu sync.Mutex
	// unpacked is set by OpUnarchive, for OpFinish.
	unpacked *unpackedArchive
}

func (s *restorer) unarchive(_ context.Context, _ link.None, stream io.ReadWriter) (none link.None, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unpacked, err = readArchive(stream)
	return none, err
}

func (s *restorer) finish(ctx context.Context, repos []repoapi.RestoredRepo) (pointers []text.Exact, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.unpacked != nil {
		if pointers, err = s.unpacked.finish(ctx, s.workspace); err != nil {
			return nil, err
		}
		s.unpacked = nil
	}
	for _, r := range repos {
		if err := s.adjust(ctx, r); err != nil {
			return nil, err
		}
	}
	return pointers, nil
}

// adjust renames a restored repository's branch, and hides newly carried files from git.
func (s *restorer) adjust(ctx context.Context, r repoapi.RestoredRepo) error {
	repo, err := s.workspace.repo(ctx, r.Path)
	if errors.Is(err, errRemoved) {
		return nil
	} else if err != nil {
		return err
	}
	if r.OldBranch != r.Branch {
		if err := renameBranch(ctx, repo, repoapi.BranchRename{From: r.OldBranch, To: r.Branch}); err != nil {
			return err
		}
	}
	return hideMoreCarried(ctx, repo, text.Convert[string](r.Carried))
}

// receiveObjects adds the pack on its stream to a repository.
func receiveObjects(ctx context.Context, request repoapi.ObjectsRequest, stream io.ReadWriter) (none link.None, err error) {
	if err := os.MkdirAll(filepath.Join(request.GitDir, "objects/pack"), 0o755); err != nil {
		return none, err
	}
	repo := git.Repo{Dir: request.GitDir, GitDir: request.GitDir}
	if _, err := indexPack(ctx, repo, stream, request.Partial); err != nil {
		return none, err
	}
	edge, err := git.ShallowCommits(request.GitDir)
	if err != nil {
		return none, err
	}
	return none, setShallow(ctx, repo, append(edge, request.Shallow...))
}

func receiveLFSObject(_ context.Context, request repoapi.LFSRequest, stream io.ReadWriter) (link.None, error) {
	target := filepath.Join(request.GitDir, "lfs", git.LFSObject(request.ID))
	if ondisk.Exists(target) {
		_, err := io.Copy(io.Discard, stream)
		return link.None{}, err
	}
	return link.None{}, extract(&tar.Header{Mode: 0o644}, stream, target)
}

func (s *restorer) openRepo(ctx context.Context, place repoapi.RepoPlace) (repoapi.RepoFolders, error) {
	if place.MadeAt == "" {
		repo, err := s.workspace.repo(ctx, place.Owner)
		return repoapi.RepoFolders{Dir: repo.Dir, GitDir: repo.GitDir}, err
	}
	dir := ondisk.Absolute(s.workspace.Dir, string(place.MadeAt))
	return repoapi.RepoFolders{Dir: dir, GitDir: filepath.Join(dir, ".git")}, git.Repo{}.Run(ctx, "init", "-q", objectFormat(place.SHA256), dir)
}

func checkOutSaved(ctx context.Context, folders repoapi.RepoFolders, stream io.ReadWriter) (none link.None, err error) {
	var r repoapi.Rebuild
	if err := repoapi.ReadRequest(stream, &r); err != nil {
		return none, err
	}
	repo := git.Repo{Dir: folders.Dir, GitDir: folders.GitDir}
	var steps [][]string
	if r.FilesCommit() != "" {
		steps = append(steps, []string{"read-tree", "--reset", "-u", r.FilesCommit()})
		steps = append(steps, []string{"read-tree", "--reset", cmp.Or(r.Staged, r.Head, "--empty")})
	}
	if r.Branch != "" {
		steps = append(steps, []string{"symbolic-ref", "HEAD", "refs/heads/" + r.Branch})
	} else if r.Head != "" {
		steps = append(steps, []string{"update-ref", "--no-deref", "HEAD", r.Head})
	}
	for _, stash := range slices.Backward(r.Stashes) {
		subject, err := repo.Output(ctx, "log", "-1", "--format=%s", stash)
		if err != nil {
			return none, err
		}
		steps = append(steps, []string{"stash", "store", "-m", subject, stash})
	}
	err = git.SetRefs(ctx, repo, r.Refs)
	for _, args := range steps {
		err = errors.Join(err, repo.Run(ctx, args...))
	}
	if err != nil {
		return none, fmt.Errorf("restore %s: %w", folders.Dir, err)
	}
	return none, nil
}
