package landing

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/store"
	"agentbox/internal/text"
)

// A box's private refs on the host are under PrivateRefs and the box's name. They are heads/ and HEAD, which mirror
// the box's, and the refs below.
const (
	PrivateRefs = "refs/agentbox/"
	// BranchPrefix starts the name of the branch that agentbox creates for a box. A box pushes there without approval.
	BranchPrefix = "agentbox/"

	// StartRef and TrackingRefs pin the commits that the box began with: its start, its tracking refs and its base branches.
	StartRef     = "start"
	TrackingRefs = "tracking"
	// LandedRef records where agentbox last put the visible branch. Both move in one transaction, so it also shows
	// that agentbox created the branch.
	LandedRef = "landed"
	// UsersRef is the last commit that the user put on the visible branch.
	UsersRef = "user"
	// CreatedRef exists if agentbox made a branch of the user's, for -b with a branch that was only on a remote.
	CreatedRef = "created"
)

// hostRefs holds the private refs and the visible branch of one repository of a box.
type hostRefs struct {
	store.Repo
	// refs maps names below Repo.Refs to commits. visible is the commit of the visible branch, or "".
	refs    map[string]string
	visible string
	// checkedOut is the worktree that has the visible branch, if one does.
	checkedOut string
	// published lists the published commits. The host need not have them.
	published []string
}

func readHostRefs(ctx context.Context, repo store.Repo) (hostRefs, error) {
	h := hostRefs{Repo: repo, refs: map[string]string{}}
	// Before 2.34, git would leave out a ref whose object is missing.
	out, err := repo.Git().WithEnv("GIT_REF_PARANOIA=1").Pipe(ctx, nil,
		"for-each-ref", "--format=%(objectname) %(refname) %(worktreepath)", repo.Refs, "refs/heads/"+repo.Branch)
	for _, line := range git.Split(out, '\n') {
		id, rest, _ := strings.Cut(line, " ")
		ref, worktree, _ := strings.Cut(rest, " ")
		if name, ok := strings.CutPrefix(ref, repo.Refs+"/"); ok {
			h.refs[name] = id
		} else if ref == "refs/heads/"+repo.Branch {
			h.visible = id
			h.checkedOut = worktree
		}
	}
	if err != nil {
		return h, err
	}
	h.published, err = readPublished(repo)
	return h, err
}

// IsLanded reports whether a private ref, named without its prefix, mirrors the box's HEAD or one of its branches.
func IsLanded(name string) bool { return name == "HEAD" || strings.HasPrefix(name, "heads/") }

// Claim creates a new box's private refs in one repository, and its branch if createBranch is set. given holds the
// remote-tracking refs and the base branches that the box gets.
func Claim(ctx context.Context, repo store.Repo, given map[string]string, createBranch bool) error {
	// An earlier box of this name may have left its notes.
	if err := os.RemoveAll(NotesDir(repo)); err != nil {
		return err
	}
	var updates []string
	private := func(name, id string) { updates = append(updates, "create "+repo.Refs+"/"+name+" "+id) }
	for name, id := range given {
		private(TrackingRefs+strings.TrimPrefix(name, "refs"), id)
	}
	if repo.Start != "" {
		for _, name := range []string{StartRef, "HEAD", "heads/" + repo.Branch} {
			private(name, repo.Start)
		}
	}
	if repo.Start != "" && createBranch {
		private(LandedRef, repo.Start)
		if !repo.Owned {
			private(CreatedRef, repo.Start)
		}
		updates = append(updates, "create refs/heads/"+repo.Branch+" "+repo.Start)
	}
	if err := git.UpdateRefs(ctx, repo.Git(), updates...); err != nil {
		return fmt.Errorf("make the branch %s in %s: %w", repo.Branch, repo.WorkTree, err)
	}
	return nil
}

// PinnedCommits lists the commits that the box started with: its start, its tracking refs and its base branches.
func PinnedCommits(ctx context.Context, repo store.Repo) ([]string, error) {
	pinned, err := git.ListRefs(ctx, repo.Git(), repo.Refs+"/"+StartRef, repo.Refs+"/"+TrackingRefs)
	return slices.Collect(maps.Values(pinned)), err
}

// Release deletes a box's private refs and notes. It also deletes the branch, if agentbox created it and it has no commit
// of the box's or the user's. It reports whether the branch still exists.
func Release(ctx context.Context, repo store.Repo) (branchRemains bool, err error) {
	if repo.Gone() {
		return false, nil
	}
	h, err := readHostRefs(ctx, repo)
	if err != nil {
		return false, err
	}
	deletions := text.Prefixed("delete "+repo.Refs+"/", slices.Collect(maps.Keys(h.refs)))
	created := h.Owned && h.refs[LandedRef] != "" || h.refs[CreatedRef] != ""
	onlyPulled := h.isRewritable() && h.isGiven(h.visible)
	unused := created && h.visible != "" && (h.visible == h.Start || onlyPulled) && h.inUse() == ""
	if unused {
		deletions = append(deletions, "delete refs/heads/"+h.Branch+" "+h.visible)
	}
	err = git.UpdateRefs(ctx, repo.Git(), deletions...)
	return h.visible != "" && !unused, errors.Join(err, ClearQuarantine(repo), os.RemoveAll(NotesDir(repo)))
}

// ResultRef returns the ref to show the user for the box's landed HEAD. That is the visible branch if it is at HEAD or
// the box has no commit, and otherwise the private ref.
func ResultRef(ctx context.Context, repo store.Repo) (string, error) {
	if err := repo.CheckPresent(); err != nil {
		return "", err
	}
	h, err := readHostRefs(ctx, repo)
	if err != nil {
		return "", err
	}
	if head := h.refs["HEAD"]; head == "" || head == h.visible {
		return repo.Branch, nil
	}
	return repo.Refs + "/HEAD", nil
}
