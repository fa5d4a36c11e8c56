package teleport

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"agentbox/internal/git"
	"agentbox/internal/ondisk"
	"agentbox/internal/store"
	"agentbox/provider"
)

// borrowedDir is where the host's objects are mounted in a box that borrows them.
const borrowedDir = "/mnt/agentbox-objects"

func (c *Capture) planBorrowing(k *checkout) error {
	if c.options.Depth > 0 {
		return errors.New("--depth limits what is copied, and --seed worktree copies nothing: leave one out")
	}
	if alternates, err := ondisk.ReadOptional(filepath.Join(k.CommonDir, "objects/info/alternates")); err != nil {
		return err
	} else if len(alternates) > 0 {
		return errors.New("this repository borrows objects itself, so it cannot lend them\nLeave out --seed worktree, or make it independent with `git repack -a -d`")
	}
	k.Borrowed = true
	k.manifest.Borrow = fmt.Sprint(borrowedDir, "/", len(c.checkouts))
	c.notice("With --seed worktree the box can read every branch and stash of the repository.")
	c.notice("It breaks if the repository moves, or if `git gc` here drops a branch that the box has fetched, or runs with umask 077. " +
		"`git repack -a && rm .git/objects/info/alternates` in the box ends that.")
	return nil
}

// Shares lists the host folders that the box must be able to read.
func (c *Capture) Shares() []provider.Share {
	var shares []provider.Share
	for _, k := range c.checkouts {
		if k.Borrowed {
			shares = append(shares, provider.Share{Host: filepath.Join(k.CommonDir, "objects"), Box: k.manifest.Borrow})
		}
	}
	return shares
}

// unpinned lists the objects that a borrowing box needs a copy of, because no ref of agentbox keeps them on the host:
// tags, staged blobs and the commits of a merge in progress.
func (k *checkout) unpinned(tags map[string]string) []string {
	wanted := slices.Concat(k.history.blobs, k.history.operation, slices.Collect(maps.Values(tags)))
	if len(wanted) == 0 {
		return nil
	}
	pinned := slices.DeleteFunc(k.tips(), func(tip string) bool { return slices.Contains(k.history.operation, tip) })
	return append(wanted, git.Excluded(pinned...)...)
}

// CheckLenders fails if a repository whose objects a box borrows has moved.
func CheckLenders(repos []store.Repo) error {
	for _, repo := range repos {
		if objects := filepath.Join(cmp.Or(repo.Lender, repo.CommonDir), "objects"); repo.Borrowed && !ondisk.Exists(objects) {
			return fmt.Errorf("it was made with --seed worktree, and reads its history from %s, which is gone\nMove the repository back", objects)
		}
	}
	return nil
}
