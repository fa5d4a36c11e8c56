package workspace

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/guestapi/repoapi"
)

func (w Workspace) unpushedSubmodules(ctx context.Context, request repoapi.UnpushedRequest) (found []repoapi.Unpushed, err error) {
	repo, err := w.repo(ctx, request.Path)
	if err != nil {
		return nil, err
	}
	pointers, err := newGitlinks(ctx, repo, request.Commit, request.Remote)
	if err != nil {
		return nil, err
	}
	for _, path := range slices.Sorted(maps.Keys(pointers)) {
		needed, err := needsPushing(ctx, filepath.Join(repo.Dir, path), pointers[path])
		if err != nil {
			return nil, err
		}
		if needed {
			found = append(found, repoapi.Unpushed{Path: path, Commits: pointers[path]})
		}
	}
	return found, nil
}

// newGitlinks maps each submodule to the commits, newest first, that it points at in those ancestors of commit that
// the remote lacks.
func newGitlinks(ctx context.Context, repo git.Repo, commit, remote string) (map[string][]string, error) {
	commits, err := repo.Pipe(ctx, nil, "rev-list", commit, "--not", "--remotes="+remote, "--")
	if err != nil {
		return nil, err
	}
	out, err := repo.Pipe(ctx, strings.NewReader(commits),
		"diff-tree", "--stdin", "-r", "-c", "--root", "--raw", "-z", "--no-commit-id", "--no-renames", "--no-abbrev", "--ignore-submodules=none")
	pointers := map[string][]string{}
	// A record has a colon for each parent, then the modes and the ids of the parents and the result, and then the path.
	for record := range slices.Chunk(git.Split(out, 0), 2) {
		parents := strings.Count(record[0], ":")
		fields := strings.Fields(record[0])
		if len(record) == 2 && len(fields) == 2*parents+3 && fields[parents] == git.ModeGitlink {
			pointers[record[1]] = append(pointers[record[1]], fields[2*parents+1])
		}
	}
	return pointers, err
}

// needsPushing reports whether a submodule's remotes lack any of commits. Like git, it skips a submodule that is not
// checked out, lacks the commits or has no remote-tracking refs.
func needsPushing(ctx context.Context, dir string, commits []string) (bool, error) {
	submodule, found, err := git.LocateTop(ctx, dir)
	if err != nil || !found {
		return false, err
	}
	present, err := git.HasAll(ctx, submodule.Git(), commits)
	if err != nil || !present {
		return false, err
	}
	tracking, err := git.ListRefs(ctx, submodule.Git(), "--count=1", "refs/remotes")
	if err != nil || len(tracking) == 0 {
		return false, err
	}
	pushed, err := git.OnRemotes(ctx, submodule.Git(), commits)
	return !pushed, err
}
