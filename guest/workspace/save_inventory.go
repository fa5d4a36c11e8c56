package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/guestapi"
	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/ondisk"
)

// inventory lists every repository in a box, for saving it.
type inventory struct {
	workspace Workspace
	request   repoapi.SaveRequest
	repos     []*boxRepo
	// clones lists the folders of each repository that was cloned in the box and has no local work.
	clones [][]string
	// seen holds the git directories and work trees that have been added.
	seen map[string]bool
}

// boxRepo is one git directory in the box, with its work trees.
type boxRepo struct {
	// git runs in its first work tree, or in the git directory if it has none.
	git    git.Repo
	gitDir string
	trees  []*workTree
	// owner is the path of the teleported repository: this one, or the one that this one was created in.
	owner string
	// madeAt is the path of a repository that was created in the box. It is empty for a teleported one.
	madeAt string
	// filesOnly is set if the host's repository cannot store its commits, so that the archive holds all of it.
	filesOnly bool
	work      repoapi.RepoWork
}

// workTree is a folder that a repository has checked out.
type workTree struct {
	git    git.Repo
	index  []git.Entry
	status []git.Change
	// shared is set if the folder is also an earlier repository's work tree. Its files are saved with that one.
	shared bool
	// commit is the saved commit from which most of its files can be restored.
	commit string
}

// substitutesDir holds an empty substitute repository for each teleported one whose .git has been deleted.
func (w Workspace) substitutesDir() string { return filepath.Join(w.StateDir, "stand-ins") }

func newInventory(ctx context.Context, w Workspace, request repoapi.SaveRequest) (*inventory, error) {
	records, err := w.readRecords()
	if err != nil {
		return nil, err
	}
	inv := &inventory{workspace: w, request: request, seen: map[string]bool{}}
	var absent []string
	for i, r := range records {
		found, err := inv.addTeleported(ctx, r.Path, filepath.Join(w.substitutesDir(), fmt.Sprint(i)))
		if err != nil {
			return nil, fmt.Errorf("read %s: %w", filepath.Join(w.Dir, r.Path), err)
		} else if !found {
			absent = append(absent, r.Path)
		}
	}
	if err := inv.eachRepo(func(r *boxRepo) error { return inv.addNested(ctx, r) }); err != nil {
		return nil, err
	}
	err = inv.eachRepo(func(r *boxRepo) (err error) {
		absent, err = inv.addModules(ctx, r, absent)
		return err
	})
	return inv, err
}

// eachRepo calls visit for each repository, including those that visit adds.
func (inv *inventory) eachRepo(visit func(*boxRepo) error) error {
	// The slice grows during the loop, so range would miss the new repositories.
	visited := 0
	for visited < len(inv.repos) {
		if err := visit(inv.repos[visited]); err != nil {
			return err
		}
		visited++
	}
	return nil
}

// addTeleported adds a teleported repository. It reports false if its folder is missing or empty.
func (inv *inventory) addTeleported(ctx context.Context, path, substitute string) (found bool, err error) {
	repo, err := inv.workspace.repo(ctx, path)
	if err == nil {
		var gitDir string
		if gitDir, err = repo.Output(ctx, "rev-parse", "--path-format=absolute", "--git-common-dir"); err == nil {
			return true, inv.add(ctx, &boxRepo{git: repo, gitDir: gitDir, owner: path})
		}
	}
	if ctx.Err() != nil {
		return false, err
	}
	// Git can no longer read the repository. In an empty substitute, all of its files are saved as untracked.
	dir := filepath.Join(inv.workspace.Dir, path)
	if files, err := os.ReadDir(dir); len(files) == 0 && (err == nil || ondisk.IsAbsent(err)) {
		return false, nil
	}
	if err := initBare(ctx, substitute, inv.request.Repos[path].SHA256); err != nil {
		return false, err
	}
	return true, inv.add(ctx, &boxRepo{git: git.Repo{Dir: dir, GitDir: substitute}, gitDir: substitute, owner: path})
}

// add reads a repository's work trees.
func (inv *inventory) add(ctx context.Context, r *boxRepo) error {
	inv.seen[r.gitDir] = true
	inv.repos = append(inv.repos, r)
	r.filesOnly = r.filesOnly || inv.request.Repos[r.owner].Gone
	trees, err := workTrees(ctx, r.git)
	if err != nil {
		return err
	}
	for _, repo := range trees {
		// The box may have lost these settings with its git directory.
		for _, setting := range guestapi.FilterSettings(r.owner, inv.request.Repos[r.owner].Filters) {
			if r.madeAt == "" {
				repo = repo.WithConfig(setting.Key, setting.Value)
			}
		}
		tree := &workTree{git: repo, shared: inv.seen[repo.Dir]}
		inv.seen[repo.Dir] = true
		if tree.index, err = git.ReadIndex(ctx, repo); err != nil {
			return err
		}
		if tree.status, err = boxStatus(ctx, repo); err != nil {
			return err
		}
		r.trees = append(r.trees, tree)
	}
	return nil
}

// workTrees lists repo, unless it has no work tree, and then its linked worktrees.
func workTrees(ctx context.Context, repo git.Repo) ([]git.Repo, error) {
	var trees []git.Repo
	if repo.Dir != repo.GitDir {
		trees = append(trees, repo)
	}
	dirs, err := git.WorktreeDirs(ctx, repo)
	if err != nil {
		return nil, err
	}
	for _, dir := range dirs[1:] {
		if dir == repo.Dir {
			continue
		}
		linked, found, err := git.LocateTop(ctx, dir)
		if err != nil {
			return nil, err
		} else if found {
			trees = append(trees, linked.Git())
		}
	}
	return trees, nil
}

// addNested adds the repositories that have been made in the work trees of outer.
func (inv *inventory) addNested(ctx context.Context, outer *boxRepo) error {
	for _, tree := range outer.trees {
		// Check the top too: the box may have run `git init` in a project that had no git.
		for _, name := range append(git.InnerRepos(tree.index, tree.status), ".") {
			dir := filepath.Join(tree.git.Dir, name)
			located, found, err := git.LocateTop(ctx, dir)
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			// A repository that git cannot read is saved as plain files.
			if err != nil || !found || inv.seen[located.CommonDir] {
				continue
			}
			made := &boxRepo{git: located.Git(), gitDir: located.CommonDir, owner: outer.owner, madeAt: inv.relative(dir)}
			if err := inv.addCreated(ctx, made); err != nil {
				return fmt.Errorf("read %s: %w", dir, err)
			}
		}
	}
	return nil
}

func (inv *inventory) relative(file string) string {
	if file == inv.workspace.Dir {
		return "."
	}
	return strings.TrimPrefix(file, inv.workspace.Dir+"/")
}

// addCreated adds a repository that was made in the box.
func (inv *inventory) addCreated(ctx context.Context, r *boxRepo) error {
	hasWork, err := hasLocalWork(ctx, r.git)
	if err != nil {
		return err
	}
	if !hasWork && !inv.seen[r.git.Dir] {
		folders := []string{r.git.Dir}
		if !ondisk.Within(r.git.Dir, r.gitDir) {
			folders = append(folders, r.gitDir)
		}
		inv.clones = append(inv.clones, folders)
		inv.seen[r.git.Dir] = true
		inv.seen[r.gitDir] = true
		return nil
	}
	format, err := r.git.Output(ctx, "rev-parse", "--show-object-format")
	if err != nil {
		return err
	}
	r.filesOnly = ondisk.Exists(filepath.Join(r.gitDir, "shallow")) || (format == "sha256") != inv.request.Repos[r.owner].SHA256
	return inv.add(ctx, r)
}

// hasLocalWork reports whether a repository has unpushed commits, uncommitted changes or linked worktrees.
func hasLocalWork(ctx context.Context, repo git.Repo) (bool, error) {
	unpushed, err := repo.Output(ctx, "rev-list", "-1", "--exclude=refs/tags/*", "--all", "--not", "--remotes")
	if err != nil || unpushed != "" || repo.Dir == repo.GitDir {
		return unpushed != "", err
	}
	changes, err := repo.Output(ctx, "status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=none")
	return changes != "" || ondisk.Exists(filepath.Join(repo.GitDir, "worktrees")), err
}

// addModules adds the git directories that remain in outer's modules folder after `git submodule deinit` or `git rm`.
// absent lists the teleported repositories that were not found yet. It returns those that are still missing.
func (inv *inventory) addModules(ctx context.Context, outer *boxRepo, absent []string) ([]string, error) {
	err := filepath.WalkDir(filepath.Join(outer.gitDir, "modules"), func(dir string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() || !ondisk.Exists(dir+"/HEAD") || !ondisk.Exists(dir+"/objects") {
			return err
		}
		if inv.seen[dir] {
			return fs.SkipDir
		}
		module := &boxRepo{git: git.Repo{Dir: dir, GitDir: dir}, gitDir: dir, owner: outer.owner, madeAt: inv.relative(dir)}
		i := slices.IndexFunc(absent, func(path string) bool { return inv.wasTeleportedTo(ctx, module.git, path) })
		if i < 0 {
			err = inv.addCreated(ctx, module)
		} else {
			module.owner = absent[i]
			module.madeAt = ""
			absent = slices.Delete(absent, i, i+1)
			err = inv.add(ctx, module)
		}
		if err != nil {
			return fmt.Errorf("read %s: %w", dir, err)
		}
		return fs.SkipDir
	})
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return absent, err
}

// wasTeleportedTo reports whether repo is the one that was teleported to path.
func (inv *inventory) wasTeleportedTo(ctx context.Context, repo git.Repo, path string) bool {
	base, err := git.Resolve(ctx, repo, baseRef)
	return err == nil && base != "" && base == inv.request.Repos[path].Base
}
