// Package teleport copies a checkout from the host into a box.
//
// Scan reads a project into a Capture, and Capture.Send has the box rebuild it and confirm that its git status is
// the same. A box can also be filled from a StoredCapture, from another box (Clone), or from saved work.
// The host's files, index, stash, configuration and hooks are only read.
//
// Package landing fetches the box's commits, package work applies them to the user's checkout, and
// guest/workspace is the box's half of all three.
package teleport

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"

	"agentbox/internal/git"
	"agentbox/internal/guestapi/repoapi"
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
	dir, err := git.RealPath(dir)
	if err != nil {
		return Project{}, err
	}
	finder := git.Repo{Dir: dir}
	for _, name := range []string{"GIT_DIR", "GIT_WORK_TREE"} {
		if value := os.Getenv(name); value != "" {
			finder = finder.WithEnv(name + "=" + value)
		}
	}
	location, err := git.Locate(ctx, finder)
	top := repoAt(location, ".")
	// If the repository is the user's dotfiles in their home folder, treat dir as a folder without git.
	if errors.Is(err, git.ErrNoRepository) || err == nil && containsHome(top.WorkTree) {
		top = store.Repo{Path: ".", WorkTree: dir, Plain: true}
		err = nil
	}
	if err != nil {
		return Project{}, err
	}
	if containsHome(top.WorkTree) {
		return Project{}, fmt.Errorf("%s is not a project: a box would get everything in your home folder\nChange to a project's folder first", top.WorkTree)
	}
	subfolder, err := filepath.Rel(top.WorkTree, dir)
	if err != nil || !filepath.IsLocal(subfolder) {
		subfolder = "."
	}
	return Project{Root: top.WorkTree, Subfolder: subfolder, top: top}, nil
}

// repoAt starts the record of the repository at a path in the project.
func repoAt(location git.Location, path string) store.Repo {
	return store.Repo{Path: path, WorkTree: location.WorkTree, GitDir: location.GitDir, CommonDir: location.CommonDir}
}

func containsHome(dir string) bool {
	home, err := os.UserHomeDir()
	if err == nil {
		home, err = filepath.EvalSymlinks(home)
	}
	return dir == "/" || err == nil && ondisk.Within(dir, home)
}

// repo is the project's top repository.
func (p Project) repo(ctx context.Context, state store.Store) (store.Repo, error) {
	if !p.top.Plain {
		return p.top, nil
	}
	repo, err := initFolderRepo(ctx, state, p.top)
	if err != nil {
		return repo, fmt.Errorf("create a repository for %s: %w", p.Root, err)
	}
	return repo, nil
}

// initFolderRepo creates an empty repository in the store for a folder without git. Every file is untracked in it, so
// the folder is sent like any other uncommitted work.
func initFolderRepo(ctx context.Context, state store.Store, folder store.Repo) (store.Repo, error) {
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
	// Another process may have created the same repository meanwhile.
	if err := os.Rename(fresh, folder.GitDir); err != nil && !ondisk.Exists(folder.GitDir) {
		return folder, err
	}
	return folder, nil
}

func folderGitDir(state store.Store, folder string) string {
	name := sha256.Sum256([]byte(folder))
	return state.Path("folders", fmt.Sprintf("%x.git", name[:8]))
}

// IsPlain is true of a folder that has no git.
func (p Project) IsPlain() bool { return p.top.Plain }

// Repos lists the project's repositories, outer ones first, with the branch and private refs that a box of that name
// would have. It returns none for a folder without git that never had a box.
func (p Project) Repos(ctx context.Context, state store.Store, name string) ([]store.Repo, error) {
	top := p.top
	if top.Plain {
		top.GitDir = folderGitDir(state, top.WorkTree)
		top.CommonDir = top.GitDir
		if !ondisk.Exists(top.GitDir) {
			return nil, nil
		}
	}
	c := &Capture{options: Options{Name: name}}
	c.listRepos(ctx, top)
	return c.Repos(), ctx.Err()
}

func (c *Capture) listRepos(ctx context.Context, repo store.Repo) {
	k := &checkout{Repo: repo}
	c.assignNames(k, false)
	c.checkouts = append(c.checkouts, k)
	// If git cannot read this repository, only those inside it are missed.
	index, _ := git.ReadIndex(ctx, repo.Git())
	status, _ := git.Status(ctx, repo.Git())
	for _, dir := range slices.Sorted(slices.Values(git.InnerRepos(index, status))) {
		if child, found, _ := git.LocateTop(ctx, filepath.Join(repo.WorkTree, dir)); found && len(c.checkouts) < repoapi.MaxRepos {
			c.listRepos(ctx, repoAt(child, path.Join(repo.Path, dir)))
		}
	}
}
