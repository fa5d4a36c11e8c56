package work

import (
	"agentbox/internal/git"
	"cmp"
	"context"
	"slices"
)

// Missing lists the files and submodules in which the checkout lacks a change of the box's. Unlike a review, it leaves
// out changes that have been applied and not committed.
func (w Writer) Missing(ctx context.Context, res *Result) ([]string, error) {
	pending, err := res.pending(ctx, Guard(w.Store, res.Box), true)
	lacked := func(c Change) bool { return c.Conflict || c.result != c.disk.Version(c.name) }
	return slices.Concat(pathsOf(pending.changes, lacked), pending.pointers), err
}

// HasChanges reports whether any file of the box differs from what was teleported.
func (res *Result) HasChanges(ctx context.Context) (bool, error) {
	for _, r := range res.Repos {
		deltas, err := git.DiffTrees(ctx, r.git, cmp.Or(r.Base, r.format.EmptyTree()), r.Work)
		if err != nil || len(deltas) > 0 {
			return err == nil, err
		}
	}
	return false, nil
}

// HasWorkElsewhere reports whether the box has work that no merge or apply brings, such as other branches or stashes.
func (res *Result) HasWorkElsewhere() bool {
	return len(res.Notices) > 0 || slices.ContainsFunc(res.Repos, func(r *Repo) bool { return len(r.Stashed) > 0 })
}
