// Package relocate finds a box's repositories after the user has moved, copied or cloned them again.
package relocate

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"agentbox/internal/git"
	"agentbox/internal/ondisk"
	"agentbox/internal/store"
	"agentbox/internal/text"
	"agentbox/teleport/landing"
)

// Locator finds the repositories of boxes after the user has moved them, or removed a linked worktree. It changes
// nothing. It caches git's answers, so use a new one for each command.
type Locator struct {
	Store store.Store
	// Dir is the user's current folder, or empty. A moved repository is searched for there and above.
	Dir string

	checkouts map[string]git.Location
	refs      map[string]map[string]string
}

// InPlace reports whether a box's repositories are where its record says, and have its marker. It does not run git.
func (l *Locator) InPlace(box store.Box) bool {
	i := markedRepo(box)
	if i < 0 {
		return true
	}
	if box.Repos[i].Replaced || !isMarked(l.Store, box.Repos[i], box.ID) || !hasCheckout(box.Repos[i]) {
		return false
	}
	if box.LeftWorktree != "" && (!ondisk.Exists(box.LeftWorktree) || inLinkedCheckout(l.Dir)) {
		return false
	}
	return !slices.ContainsFunc(box.Repos[i+1:], hasOtherGitDir)
}

// inLinkedCheckout reports whether dir or a folder above it has a .git that is a file, as a linked worktree has.
func inLinkedCheckout(dir string) bool {
	for ; filepath.IsAbs(dir) && dir != "/"; dir = filepath.Dir(dir) {
		if info, err := os.Stat(filepath.Join(dir, ".git")); err == nil && !info.IsDir() {
			return true
		}
	}
	return false
}

// hasCheckout reports whether a repository's work tree exists. It assumes that the repository does.
func hasCheckout(repo store.Repo) bool {
	switch {
	case repo.CommonDir == repo.WorkTree+"/.git":
		return true
	case repo.GitDir == repo.CommonDir:
		return ondisk.Exists(repo.WorkTree)
	}
	return ondisk.Exists(repo.GitDir) && ondisk.Exists(filepath.Join(repo.WorkTree, ".git"))
}

// hasOtherGitDir reports whether a checkout still exists, but its objects have moved.
func hasOtherGitDir(repo store.Repo) bool {
	return !ondisk.Exists(filepath.Join(repo.CommonDir, "objects")) && ondisk.Exists(filepath.Join(repo.WorkTree, ".git"))
}

// Locate returns the record of an existing box with the current paths. If the repository is not found, the paths are
// unchanged, and Replaced says whether another repository is now there.
func (l *Locator) Locate(ctx context.Context, box store.Box) (_ store.Box, found bool, err error) {
	located, found, err := l.locate(ctx, box, func(candidate store.Repo) (bool, error) { return l.belongs(ctx, box, candidate) })
	if found && isNewClone(l.Store, located) {
		for i := range located.Repos {
			located.Repos[i].CheckoutLost = true
		}
	}
	return located, found, err
}

// isNewClone reports whether the box's repository was deleted, and the one that it has now is no copy of that.
func isNewClone(state store.Store, box store.Box) bool {
	known, _ := originalOf(state, box.ID)
	return known == deleted && !ondisk.Exists(markerPath(box.Repos[markedRepo(box)], box.ID))
}

// LocateSaved is Locate for a destroyed box, whose repository is recognised by its saved refs. prefixes holds the
// prefix of those refs for each of the box's repositories.
func (l *Locator) LocateSaved(ctx context.Context, box store.Box, prefixes []string) (_ store.Box, found bool, err error) {
	return l.locate(ctx, box, func(candidate store.Repo) (bool, error) {
		refs, err := l.refsIn(ctx, candidate)
		return len(text.Under(refs, prefixes[markedRepo(box)]+"/")) > 0, err
	})
}

// locate tries the recorded path first, so that the original repository wins over a copy of it.
func (l *Locator) locate(ctx context.Context, box store.Box, belongs func(store.Repo) (bool, error)) (store.Box, bool, error) {
	i := markedRepo(box)
	if i < 0 {
		return box, true, nil
	}
	recorded := box.Repos[i]
	nearby := slices.Concat(l.checkoutsAbove(ctx, l.Dir, recorded.Path), l.checkoutsAbove(ctx, box.Project, recorded.Path))
	for _, place := range append([]git.Location{locationOf(recorded)}, nearby...) {
		candidate := recorded
		candidate.CommonDir = place.CommonDir
		if !ondisk.Exists(filepath.Join(candidate.CommonDir, "objects")) {
			continue
		}
		if ours, err := belongs(candidate); err != nil {
			return box, false, err
		} else if !ours {
			continue
		}
		if moved, found := l.moveTo(ctx, box, candidate.CommonDir, nearby); found {
			return moved, true, nil
		}
	}
	box.Repos = slices.Clone(box.Repos)
	for j := range box.Repos {
		box.Repos[j].Replaced = ondisk.Exists(recorded.GitDir) && ondisk.Exists(recorded.WorkTree)
	}
	return box, false, nil
}

// belongs reports whether candidate is the box's repository. Of its paths, only CommonDir is valid.
func (l *Locator) belongs(ctx context.Context, box store.Box, candidate store.Repo) (bool, error) {
	known, link := originalOf(l.Store, box.ID)
	marker, err := os.Stat(markerPath(candidate, box.ID))
	if known == stillExists {
		return err == nil && os.SameFile(marker, link), nil
	} else if err == nil {
		return true, nil
	}
	if MarkedBox(candidate) != "" {
		return false, nil // These are the refs of another box of the same name.
	}

	refs, err := l.refsIn(ctx, candidate)
	if err != nil {
		return false, err
	}
	atRecordedPath := candidate.CommonDir == box.Repos[markedRepo(box)].CommonDir
	switch {
	case candidate.Start == "":
		return len(text.Under(refs, candidate.Refs+"/")) > 0 || atRecordedPath && known == neverMarked, nil
	case refs[candidate.Refs+"/"+landing.StartRef] == candidate.Start:
		return true, nil
	case atRecordedPath && (known == deleted || known == neverMarked && len(refs) > 0 && !candidate.Replaced):
		// Either the user deleted the repository and cloned it again, or only this box's refs are missing. A fresh
		// clone would have no refs of agentbox at all.
		return git.HasAll(ctx, bare(candidate), []string{candidate.Start})
	}
	return false, nil
}

// bare runs git without a work tree, for a repository whose checkout is not known yet.
func bare(repo store.Repo) git.Repo { return git.Repo{Dir: repo.CommonDir, GitDir: repo.CommonDir} }

// refsIn lists a repository's private and saved refs.
func (l *Locator) refsIn(ctx context.Context, repo store.Repo) (map[string]string, error) {
	if refs, known := l.refs[repo.CommonDir]; known {
		return refs, nil
	}
	refs, err := git.ListRefs(ctx, bare(repo), landing.PrivateRefs, landing.SavedRefs)
	if err != nil {
		return nil, err
	}
	if l.refs == nil {
		l.refs = map[string]map[string]string{}
	}
	l.refs[repo.CommonDir] = refs
	return refs, nil
}

// checkoutsAbove lists the checkouts at path in dir and in each folder above it.
func (l *Locator) checkoutsAbove(ctx context.Context, dir, path string) (found []git.Location) {
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	for ; filepath.IsAbs(dir) && dir != "/"; dir = filepath.Dir(dir) {
		if checkout, ok := l.checkoutAt(ctx, filepath.Join(dir, path)); ok {
			found = append(found, checkout)
		}
	}
	return found
}

// checkoutAt locates the checkout whose top is dir. It reports false if git cannot read it.
func (l *Locator) checkoutAt(ctx context.Context, dir string) (git.Location, bool) {
	checkout, known := l.checkouts[dir]
	if !known {
		if located, found, err := git.LocateTop(ctx, dir); found && err == nil {
			checkout = located
		}
		if l.checkouts == nil {
			l.checkouts = map[string]git.Location{}
		}
		l.checkouts[dir] = checkout
	}
	return checkout, checkout.WorkTree != ""
}
