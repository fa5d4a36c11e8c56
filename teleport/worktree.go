package teleport

import (
	"context"
	"fmt"
	"path/filepath"

	"agentbox/internal/git"
	"agentbox/internal/store"
)

// Checkout makes a worktree of the box's branch at dir. If the branch is
// checked out there already, it is brought up to date, which landing does not do unasked.
func Checkout(ctx context.Context, repo store.Repo, dir string) error {
	tip, err := landedTip(ctx, repo)
	if err != nil {
		return err
	}
	p, err := readPrivate(ctx, repo)
	switch {
	case err != nil:
		return err
	case tip == "" || p.visible == "":
		return fmt.Errorf("the branch %s has no commits yet", repo.Branch)
	case p.checkedOut == "":
		return git.Repo{Dir: repo.WorkTree}.Run(ctx, "--git-dir="+repo.GitDir, "worktree", "add", "--quiet", "--", dir, repo.Branch)
	}
	if resolved, err := filepath.EvalSymlinks(dir); err != nil || resolved != p.checkedOut {
		return fmt.Errorf("%s is already checked out in %s", repo.Branch, p.checkedOut)
	}
	review := git.Repo{Dir: dir}
	if p.Owned && p.visible == p.refs[landedRef] && p.refs[usersRef] == "" {
		err = review.Run(ctx, "reset", "--quiet", "--keep", tip, "--")
	} else {
		err = review.Run(ctx, "merge", "--quiet", "--ff-only", "--no-overwrite-ignore", tip)
	}
	if err != nil || p.visible != p.refs[landedRef] {
		return err
	}
	return repo.Git().UpdateRefs(ctx, "update "+repo.Refs+"/"+landedRef+" "+tip)
}
