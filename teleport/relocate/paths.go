package relocate

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/ondisk"
	"agentbox/internal/store"
)

// moveTo updates the paths in a box's record, for a repository that is now at commonDir. nearby lists the checkouts
// around the user's folder. It reports false if the repository has no checkout.
func (l *Locator) moveTo(ctx context.Context, box store.Box, commonDir string, nearby []git.Location) (store.Box, bool) {
	i := markedRepo(box)
	old := box.Repos[i]
	gitDir := Rebased(cmp.Or(box.LeftWorktree, old.GitDir), old.CommonDir, commonDir)
	checkout, found := l.sameCheckout(ctx, old, gitDir, commonDir, nearby)
	passedOn := !found && gitDir != commonDir
	left := ""
	if !found {
		// Git still lists a worktree that was moved without git. Remember it, in case the user runs a command there
		// later.
		if passedOn && ondisk.Exists(gitDir) {
			left = gitDir
		}
		checkout, found = l.mainCheckout(ctx, commonDir)
	}
	root, fits := strings.CutSuffix(checkout.WorkTree, strings.TrimSuffix("/"+old.Path, "/."))
	if !found || !fits {
		return box, false
	}

	oldRoot := box.Repos[0].WorkTree
	box.Project = root
	box.Repos = slices.Clone(box.Repos)
	for j, repo := range box.Repos {
		place := git.Location{WorkTree: filepath.Join(root, repo.Path), GitDir: repo.GitDir, CommonDir: repo.CommonDir}
		if j == i {
			place = checkout
		} else if located, found := l.checkoutAt(ctx, place.WorkTree); found && !repo.Plain {
			place = located
		} else if !repo.Plain {
			place.GitDir = Rebased(Rebased(repo.GitDir, old.CommonDir, commonDir), oldRoot, root)
			place.CommonDir = Rebased(Rebased(repo.CommonDir, old.CommonDir, commonDir), oldRoot, root)
		}
		// The box has passed to another checkout, or may have returned to its worktree.
		if passedOn || box.LeftWorktree != "" {
			repo.CheckoutLost = passedOn
		}
		box.Repos[j] = withLocation(repo, place)
	}
	box.LeftWorktree = left
	return box, true
}

func locationOf(repo store.Repo) git.Location {
	return git.Location{WorkTree: repo.WorkTree, GitDir: repo.GitDir, CommonDir: repo.CommonDir}
}

// withLocation returns the record of a repository that is now at place.
func withLocation(repo store.Repo, place git.Location) store.Repo {
	if repo.Borrowed && repo.CommonDir != place.CommonDir {
		repo.Lender = cmp.Or(repo.Lender, repo.CommonDir)
	}
	repo.WorkTree = place.WorkTree
	repo.GitDir = place.GitDir
	repo.CommonDir = place.CommonDir
	repo.Replaced = false
	return repo
}

// Rebased returns the new location of path after the folder from was moved to to.
func Rebased(path, from, to string) string {
	if ondisk.Within(from, path) {
		return to + strings.TrimPrefix(path, from)
	}
	return path
}

// sameCheckout finds the checkout whose git directory is now gitDir.
func (l *Locator) sameCheckout(ctx context.Context, old store.Repo, gitDir, commonDir string, nearby []git.Location) (git.Location, bool) {
	if old.GitDir == gitDir && hasCheckout(old) {
		return locationOf(old), true
	}
	if i := slices.IndexFunc(nearby, func(r git.Location) bool { return r.GitDir == gitDir }); i >= 0 {
		return nearby[i], true
	}
	// Git records the path of a linked worktree. If that was inside the main checkout, it has moved with it.
	pointer, err := os.ReadFile(filepath.Join(gitDir, "gitdir"))
	if err != nil {
		return git.Location{}, false
	}
	recorded := ondisk.Absolute(gitDir, filepath.Dir(strings.TrimSpace(string(pointer))))
	for _, dir := range []string{Rebased(recorded, filepath.Dir(old.CommonDir), filepath.Dir(commonDir)), recorded} {
		// Until `git worktree repair`, git cannot read a worktree whose repository has moved.
		located, readable := l.checkoutAt(ctx, dir)
		if located.GitDir == gitDir || !readable && ondisk.Exists(filepath.Join(dir, ".git")) {
			return git.Location{WorkTree: dir, GitDir: gitDir, CommonDir: commonDir}, true
		}
	}
	return git.Location{}, false
}

// mainCheckout finds a repository's main checkout or, if it is bare, its first linked worktree.
func (l *Locator) mainCheckout(ctx context.Context, commonDir string) (git.Location, bool) {
	// A submodule's git directory names its checkout in core.worktree.
	if checkout, err := git.Locate(ctx, git.Repo{Dir: commonDir}); err == nil && checkout.CommonDir == commonDir {
		return checkout, true
	}
	dirs, _ := git.WorktreeDirs(ctx, git.Repo{Dir: commonDir}) // If it fails, there is none to use.
	for _, dir := range dirs {
		if checkout, found := l.checkoutAt(ctx, dir); found && checkout.CommonDir == commonDir {
			return checkout, true
		}
	}
	return git.Location{}, false
}
