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
)

// The host's private refs for a box. Besides these it has heads/ and HEAD, as they are in the box.
const (
	PrivateRefs = "refs/agentbox/"

	// StartRef and TrackingRefs pin the commits that the box began with.
	StartRef     = "start"
	TrackingRefs = "tracking"
	// landedRef is where agentbox last put the visible branch. It moves in the same transaction,
	// so it also proves that the branch is of agentbox's making.
	landedRef = "landed"
	// usersRef is the last commit that the user put on the visible branch.
	usersRef = "user"
)

// hostRefs is what the host has for one repository of a box.
type hostRefs struct {
	store.Repo
	// refs are named without the repository's prefix.
	refs    map[string]string
	visible string
	// checkedOut is the worktree that has the visible branch, if one does.
	checkedOut string
}

func readHostRefs(ctx context.Context, repo store.Repo) (hostRefs, error) {
	p := hostRefs{Repo: repo, refs: map[string]string{}}
	// Before 2.34, git would leave out a ref whose object is missing.
	out, err := repo.Git().WithEnv("GIT_REF_PARANOIA=1").Pipe(ctx, nil,
		"for-each-ref", "--format=%(objectname) %(refname) %(worktreepath)", repo.Refs, "refs/heads/"+repo.Branch)
	for _, line := range git.Split(out, '\n') {
		id, rest, _ := strings.Cut(line, " ")
		ref, worktree, _ := strings.Cut(rest, " ")
		if name, ok := strings.CutPrefix(ref, repo.Refs+"/"); ok {
			p.refs[name] = id
		} else if ref == "refs/heads/"+repo.Branch {
			p.visible = id
			p.checkedOut = worktree
		}
	}
	return p, err
}

// IsLanded is true of the names, below a box's prefix, of its HEAD and its branches.
func IsLanded(name string) bool { return name == "HEAD" || strings.HasPrefix(name, "heads/") }

func Claim(ctx context.Context, repo store.Repo, tracking map[string]string) error {
	// An earlier box of this name may have left its notes.
	if err := os.RemoveAll(NotesDir(repo)); err != nil {
		return err
	}
	var updates []string
	private := func(name, id string) { updates = append(updates, "create "+repo.Refs+"/"+name+" "+id) }
	for name, id := range tracking {
		private(TrackingRefs+strings.TrimPrefix(name, "refs"), id)
	}
	if repo.Start != "" {
		for _, name := range []string{StartRef, "HEAD", "heads/" + repo.Branch} {
			private(name, repo.Start)
		}
	}
	if repo.Start != "" && repo.Owned {
		private(landedRef, repo.Start)
		updates = append(updates, "create refs/heads/"+repo.Branch+" "+repo.Start)
	}
	if err := git.UpdateRefs(ctx, repo.Git(), updates...); err != nil {
		return fmt.Errorf("make the branch %s in %s: %w", repo.Branch, repo.WorkTree, err)
	}
	return nil
}

// PinnedCommits lists the commits that the box started with: its start and its tracking refs.
func PinnedCommits(ctx context.Context, repo store.Repo) ([]string, error) {
	pinned, err := git.ListRefs(ctx, repo.Git(), repo.Refs+"/"+StartRef, repo.Refs+"/"+TrackingRefs)
	return slices.Collect(maps.Values(pinned)), err
}

// Release removes a box's private refs, and its branch if agentbox made that and it has no commits.
// It reports whether the branch remains.
func Release(ctx context.Context, repo store.Repo) (branchRemains bool, err error) {
	if repo.Gone() {
		return false, nil
	}
	p, err := readHostRefs(ctx, repo)
	if err != nil {
		return false, err
	}
	var deletions []string
	for name := range p.refs {
		deletions = append(deletions, "delete "+repo.Refs+"/"+name)
	}
	unused := p.Owned && p.refs[landedRef] != "" && p.visible != "" && p.visible == p.Start && p.inUse() == ""
	if unused {
		deletions = append(deletions, "delete refs/heads/"+p.Branch+" "+p.visible)
	}
	err = git.UpdateRefs(ctx, repo.Git(), deletions...)
	return p.visible != "" && !unused, errors.Join(err, ClearQuarantine(repo), os.RemoveAll(NotesDir(repo)))
}

// ResultRef is the name that a user can give git for the box's HEAD as it has landed: the visible
// branch if that is there or the box has no commit, and otherwise the private ref.
func ResultRef(ctx context.Context, repo store.Repo) (string, error) {
	if err := repo.CheckPresent(); err != nil {
		return "", err
	}
	p, err := readHostRefs(ctx, repo)
	if err != nil {
		return "", err
	}
	if head := p.refs["HEAD"]; head == "" || head == p.visible {
		return repo.Branch, nil
	}
	return repo.Refs + "/HEAD", nil
}
