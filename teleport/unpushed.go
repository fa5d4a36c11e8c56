package teleport

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/link"
	"agentbox/internal/store"
)

// Unpushed is a submodule with commits that a push would point at, and that none of its remotes has.
type Unpushed struct {
	// Path is relative to the repository that is pushed.
	Path    string   `json:"path"`
	Commits []string `json:"commits"`
}

type unpushedRequest struct {
	Path   string `json:"path"`
	Commit string `json:"commit"`
	Remote string `json:"remote"`
}

const opUnpushed link.Op[unpushedRequest, []Unpushed] = "unpushed-submodules"

// UnpushedSubmodules finds what `git push --recurse-submodules=check` of a commit would refuse in the box.
func UnpushedSubmodules(ctx context.Context, client *link.Client, repo store.Repo, commit, remote string) ([]Unpushed, error) {
	found, err := opUnpushed.Call(ctx, client, unpushedRequest{Path: repo.Path, Commit: commit, Remote: remote})
	if len(found) > maxRepos {
		return nil, fmt.Errorf("the box has more than %d submodules with unpushed commits", maxRepos)
	}
	for _, submodule := range found {
		if len(submodule.Commits) == 0 || slices.ContainsFunc(submodule.Commits, func(id string) bool { return !git.IsID(id) }) {
			return nil, errors.New("the box's list of submodules is malformed")
		}
	}
	return found, err
}

// OnRemotes reports whether a repository's tracking refs reach all of commits.
func OnRemotes(ctx context.Context, repo git.Repo, commits []string) (bool, error) {
	present, err := hasAll(ctx, repo, commits)
	if err != nil || !present {
		return false, err
	}
	out, err := repo.Pipe(ctx, git.Join(commits, '\n'), "rev-list", "-1", "--stdin", "--not", "--remotes")
	return err == nil && out == "", err
}

func hasAll(ctx context.Context, repo git.Repo, ids []string) (bool, error) {
	objects, err := git.LookupObjects(ctx, repo.WithEnv("GIT_NO_LAZY_FETCH=1"), ids...)
	return !slices.ContainsFunc(objects, func(o git.Object) bool { return o.ID == "" }), err
}

func (w Workspace) unpushedSubmodules(ctx context.Context, request unpushedRequest) (found []Unpushed, err error) {
	repo, err := w.repo(ctx, request.Path)
	if err != nil {
		return nil, err
	}
	pointers, err := newPointers(ctx, repo, request.Commit, request.Remote)
	if err != nil {
		return nil, err
	}
	for _, path := range slices.Sorted(maps.Keys(pointers)) {
		needed, err := needsPushing(ctx, filepath.Join(repo.Dir, path), pointers[path])
		if err != nil {
			return nil, err
		}
		if needed {
			found = append(found, Unpushed{Path: path, Commits: pointers[path]})
		}
	}
	return found, nil
}

// newPointers maps each submodule to the commits, newest first, that it is set to in the history
// of commit that the remote lacks.
func newPointers(ctx context.Context, repo git.Repo, commit, remote string) (map[string][]string, error) {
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

// needsPushing passes over a submodule where git does: one that is not checked out, lacks the
// commits or has no tracking refs.
func needsPushing(ctx context.Context, dir string, commits []string) (bool, error) {
	submodule, found, err := locateNested(ctx, dir)
	if err != nil || !found {
		return false, err
	}
	present, err := hasAll(ctx, submodule.Git(), commits)
	if err != nil || !present {
		return false, err
	}
	tracking, err := git.ListRefs(ctx, submodule.Git(), "--count=1", "refs/remotes")
	if err != nil || len(tracking) == 0 {
		return false, err
	}
	pushed, err := OnRemotes(ctx, submodule.Git(), commits)
	return !pushed, err
}

// trackPublished gives a submodule the tracking ref that git in the box needs to tell, as on the
// host, what has been pushed: one that leads to its start, or else any.
func (c *Capture) trackPublished(ctx context.Context, k *checkout) error {
	top := c.checkouts[0]
	if k == top || k.Start == "" || !top.config.Bool("push.recursesubmodules", false) && !top.config.Bool("submodule.recurse", false) {
		return nil
	}
	published, err := git.ListRefs(ctx, k.Git(), "--contains="+k.Start, "refs/remotes")
	if err == nil && len(published) == 0 {
		published, err = git.ListRefs(ctx, k.Git(), "refs/remotes")
	}
	maps.DeleteFunc(published, func(name, _ string) bool { return strings.HasSuffix(name, "/HEAD") })
	names := slices.Sorted(maps.Keys(published))
	if len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool { return k.history.tracking[name] != "" }) {
		k.history.tracking[names[0]] = published[names[0]]
	}
	return err
}
