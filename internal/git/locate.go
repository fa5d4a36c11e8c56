package git

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"agentbox/internal/ondisk"
)

// Location holds the absolute paths of a checkout. CommonDir has the objects and refs, and differs from GitDir in a linked worktree.
type Location struct {
	WorkTree, GitDir, CommonDir string
}

// Git runs git in the checkout.
func (l Location) Git() Repo { return Repo{Dir: l.WorkTree, GitDir: l.GitDir} }

// ErrNoRepository is returned for a folder that is in no repository.
var ErrNoRepository = errors.New("not a git repository")

// Locate finds the checkout that finder.Dir is in.
func Locate(ctx context.Context, finder Repo) (Location, error) {
	out, err := finder.Output(ctx, "rev-parse", "--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir")
	switch {
	case err == nil:
	case strings.Contains(err.Error(), "not a git repository (or any"):
		return Location{}, ErrNoRepository
	case strings.Contains(err.Error(), "must be run in a work tree"):
		return Location{}, fmt.Errorf("%s belongs to a git repository, but has no work tree\nChange to a checkout, or make one with `git worktree add`", finder.Dir)
	default:
		return Location{}, fmt.Errorf("read the checkout at %s: %w", finder.Dir, err)
	}
	paths := strings.Split(out, "\n")
	if len(paths) != 3 {
		return Location{}, fmt.Errorf("git gave %q for the checkout at %s: agentbox needs git 2.31 or newer", out, finder.Dir)
	}
	return Location{WorkTree: paths[0], GitDir: paths[1], CommonDir: paths[2]}, nil
}

// LocateTop finds the repository whose top is dir. The second result is false if there is none.
func LocateTop(ctx context.Context, dir string) (Location, bool, error) {
	if !ondisk.Exists(filepath.Join(dir, ".git")) {
		return Location{}, false, nil
	}
	if _, err := RealPath(dir); err != nil {
		return Location{}, false, err
	}
	repo, err := Locate(ctx, Repo{Dir: dir})
	if errors.Is(err, ErrNoRepository) {
		return repo, false, nil
	}
	return repo, err == nil && repo.WorkTree == dir, err
}

// RealPath makes dir absolute and resolves its links. It refuses a name that JSON or git's line output cannot hold.
func RealPath(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err == nil && (!utf8.ValidString(dir) || strings.Contains(dir, "\n")) {
		err = fmt.Errorf("the folder %q has a line break in its name, or bytes that are not UTF-8: rename it", dir)
	}
	return dir, err
}

// InnerRepos lists the submodules and untracked repositories in a work tree.
func InnerRepos(index []Entry, status []Change) []string {
	var dirs []string
	for _, e := range index {
		if e.Mode() == ModeGitlink {
			dirs = append(dirs, e.Path())
		}
	}
	for _, c := range status {
		if dir, isRepo := strings.CutSuffix(c.Path(), "/"); isRepo {
			dirs = append(dirs, dir)
		}
	}
	return slices.Compact(dirs)
}

// WorktreeDirs lists the folders of a repository's worktrees, the main one first.
func WorktreeDirs(ctx context.Context, repo Repo) (dirs []string, err error) {
	out, err := repo.Pipe(ctx, nil, "worktree", "list", "--porcelain")
	for _, line := range Split(out, '\n') {
		if dir, found := strings.CutPrefix(line, "worktree "); found {
			dirs = append(dirs, dir)
		}
	}
	return dirs, err
}
