// Package teleport captures a checkout, restores it in a box, and brings the box's work back.
//
// On the host, Scan reads a project into a Capture, and Capture.Send has a box's Workspace rebuild
// it and prove that its status is the same. A Fetcher then moves work the other way. The host's
// files, index, stash, configuration and hooks are only read: package work is what changes them.
package teleport

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"agentbox/internal/git"
	"agentbox/internal/ondisk"
	"agentbox/internal/store"
)

// Project is the folder that becomes a box's workspace.
type Project struct {
	// Root is the top of the repository that the user is in, or else the folder itself.
	Root string
	// Subfolder is where the user is, relative to Root.
	Subfolder string

	top store.Repo
}

// Locate finds the project that dir belongs to.
func Locate(ctx context.Context, dir string) (Project, error) {
	dir, err := realPath(dir)
	if err != nil {
		return Project{}, err
	}
	finder := git.Repo{Dir: dir}
	for _, name := range []string{"GIT_DIR", "GIT_WORK_TREE"} {
		if value := os.Getenv(name); value != "" {
			finder = finder.WithEnv(name + "=" + value)
		}
	}
	top, err := locateRepo(ctx, finder)
	// A home folder that is a repository of dotfiles does not make a project of all that is in it.
	if errors.Is(err, errNoRepository) || err == nil && holdsHome(top.WorkTree) {
		top = store.Repo{WorkTree: dir, Plain: true}
		err = nil
	}
	if err != nil {
		return Project{}, err
	}
	if holdsHome(top.WorkTree) {
		return Project{}, fmt.Errorf("%s is not a project: a box would get everything in your home folder\nChange to a project's folder first", top.WorkTree)
	}
	top.Path = "."
	subfolder, err := filepath.Rel(top.WorkTree, dir)
	if err != nil || !filepath.IsLocal(subfolder) {
		subfolder = "."
	}
	return Project{Root: top.WorkTree, Subfolder: subfolder, top: top}, nil
}

// realPath also refuses a name that the box's record could not hold.
func realPath(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err == nil && (!utf8.ValidString(dir) || strings.Contains(dir, "\n")) {
		err = fmt.Errorf("the folder %q has a line break in its name, or bytes that are not UTF-8: rename it", dir)
	}
	return dir, err
}

func holdsHome(dir string) bool {
	home, err := os.UserHomeDir()
	if err == nil {
		home, err = filepath.EvalSymlinks(home)
	}
	return dir == "/" || err == nil && ondisk.Within(dir, home)
}

var errNoRepository = errors.New("not a git repository")

func locateRepo(ctx context.Context, finder git.Repo) (store.Repo, error) {
	out, err := finder.Output(ctx, "rev-parse", "--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir")
	switch {
	case err == nil:
	case strings.Contains(err.Error(), "not a git repository (or any"):
		return store.Repo{}, errNoRepository
	case strings.Contains(err.Error(), "must be run in a work tree"):
		return store.Repo{}, fmt.Errorf("%s belongs to a git repository, but has no work tree\nChange to a checkout, or make one with `git worktree add`", finder.Dir)
	default:
		return store.Repo{}, fmt.Errorf("read the checkout at %s: %w", finder.Dir, err)
	}
	paths := strings.Split(out, "\n")
	if len(paths) != 3 {
		return store.Repo{}, fmt.Errorf("git gave %q for the checkout at %s: agentbox needs git 2.31 or newer", out, finder.Dir)
	}
	return store.Repo{WorkTree: paths[0], GitDir: paths[1], CommonDir: paths[2]}, nil
}

// locateNested finds the repository whose top is dir. The second result is false if there is none.
func locateNested(ctx context.Context, dir string) (store.Repo, bool, error) {
	if !ondisk.Exists(filepath.Join(dir, ".git")) {
		return store.Repo{}, false, nil
	}
	if _, err := realPath(dir); err != nil {
		return store.Repo{}, false, err
	}
	repo, err := locateRepo(ctx, git.Repo{Dir: dir})
	if errors.Is(err, errNoRepository) {
		return repo, false, nil
	}
	return repo, err == nil && repo.WorkTree == dir, err
}

// repo is the project's top repository.
func (p Project) repo(ctx context.Context, state store.Store) (store.Repo, error) {
	if !p.top.Plain {
		return p.top, nil
	}
	repo, err := adopt(ctx, state, p.top)
	if err != nil {
		return repo, fmt.Errorf("keep track of %s: %w", p.Root, err)
	}
	return repo, nil
}

// adopt gives a folder without git an empty repository in the store. To that repository every
// file is untracked, so the folder travels as any other uncommitted work does.
func adopt(ctx context.Context, state store.Store, folder store.Repo) (store.Repo, error) {
	folder.GitDir = folderGitDir(state, folder.WorkTree)
	folder.CommonDir = folder.GitDir
	if ondisk.Exists(folder.GitDir) {
		return folder, nil
	}
	parent, err := state.Dir("folders")
	if err != nil {
		return folder, err
	}
	fresh, err := os.MkdirTemp(parent, "new")
	if err != nil {
		return folder, err
	}
	defer ondisk.Discard(fresh)
	if err := (git.Repo{}).Run(ctx, "init", "--bare", "--template=", fresh); err != nil {
		return folder, err
	}
	// Another create may have been quicker, which is just as good.
	if err := os.Rename(fresh, folder.GitDir); err != nil && !ondisk.Exists(folder.GitDir) {
		return folder, err
	}
	return folder, nil
}

func folderGitDir(state store.Store, folder string) string {
	name := sha256.Sum256([]byte(folder))
	return state.Path("folders", fmt.Sprintf("%x.git", name[:8]))
}
