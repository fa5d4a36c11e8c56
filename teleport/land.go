package teleport

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/link"
	"agentbox/internal/store"
)

// The host's private refs for a box. Besides these it has heads/ and HEAD, as they are in the box.
const (
	privateRefs = "refs/agentbox/"

	// startRef and trackingRefs pin the commits that the box began with.
	startRef     = "start"
	trackingRefs = "tracking"
	// landedRef is where agentbox last put the visible branch. It moves in the same transaction,
	// so it also proves that the branch is of agentbox's making.
	landedRef = "landed"
	// usersRef is the last commit that the user put on the visible branch.
	usersRef = "user"
)

// Claim makes the box's branch in each repository, and pins the commits that it starts with.
func (c *Capture) Claim(ctx context.Context) error {
	for _, k := range c.checkouts {
		if err := claim(ctx, k.Repo, k.history.tracking); err != nil {
			return err
		}
	}
	return nil
}

func claim(ctx context.Context, repo store.Repo, tracking map[string]string) error {
	// An earlier box of this name may have left its notes.
	if err := os.RemoveAll(notesDir(repo)); err != nil {
		return err
	}
	var updates []string
	private := func(name, id string) { updates = append(updates, "create "+repo.Refs+"/"+name+" "+id) }
	for name, id := range tracking {
		private(trackingRefs+strings.TrimPrefix(name, "refs"), id)
	}
	if repo.Start != "" {
		for _, name := range []string{startRef, "HEAD", "heads/" + repo.Branch} {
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

// Land brings the box's branches to the host's private refs, and moves the visible branch.
// If that has to stay behind, held says why.
func (c *Fetcher) Land(ctx context.Context, repo store.Repo) (held string, err error) {
	if err := repo.CheckPresent(); err != nil {
		return "", err
	}
	held, err = c.land(ctx, repo)
	if err == nil || ctx.Err() != nil || errors.Is(err, link.ErrLost) || errors.Is(err, errQuota) {
		return held, err
	}
	// The user's `git gc` may have been in the way, or may have removed objects.
	interfered := gcRunning(repo)
	repaired, repairErr := c.Repair(ctx, repo)
	if repairErr != nil || !repaired && !interfered {
		return held, errors.Join(err, repairErr)
	}
	return c.land(ctx, repo)
}

func (c *Fetcher) land(ctx context.Context, repo store.Repo) (held string, err error) {
	box, err := opBranches.Call(ctx, c.Client, repo.Path)
	if err != nil {
		return "", err
	}
	host, err := readPrivate(ctx, repo)
	if err != nil {
		return "", err
	}
	landErr := errors.Join(c.recoverLost(ctx, host), c.landRefs(ctx, host, box))
	tip, err := host.followed(ctx)
	if err != nil || tip == "" || tip == host.visible {
		return "", errors.Join(landErr, err)
	}
	held, err = host.move(ctx, tip)
	return held, errors.Join(landErr, err)
}

// landRefs makes the host's landed refs those of the box.
func (c *Fetcher) landRefs(ctx context.Context, host private, box holding) error {
	// Deletions go first, since a new branch may need an old one's name as a folder.
	deleted := map[string]string{}
	for name := range host.refs {
		if IsLanded(name) && box.Refs[name] == "" {
			deleted[name] = ""
		}
	}
	if err := host.setLanded(ctx, deleted); err != nil {
		return err
	}
	var overLimit error
	box.Refs, overLimit = host.changedRefs(box.Refs)
	if len(box.Refs) == 0 {
		return overLimit
	}
	err := c.bringWith(ctx, host.Repo, box, func(refs map[string]string) error { return host.setLanded(ctx, refs) })
	return errors.Join(overLimit, err)
}

// changedRefs returns those of all the box's refs that have to land. If the box has too many, it leaves out the new ones and
// says so in its error. HEAD and the box's own branch always have a place.
func (p private) changedRefs(all map[string]string) (map[string]string, error) {
	changed := maps.Clone(all)
	maps.DeleteFunc(changed, func(name, _ string) bool { return !IsLanded(name) })
	reserved := []string{"HEAD", "heads/" + p.Branch}
	count := len(changed)
	for _, name := range reserved {
		if changed[name] == "" {
			count++
		}
	}
	maps.DeleteFunc(changed, func(name, id string) bool { return p.refs[name] == id })
	if count <= maxRefs {
		return changed, nil
	}
	maps.DeleteFunc(changed, func(name, _ string) bool { return p.refs[name] == "" && !slices.Contains(reserved, name) })
	return changed, fmt.Errorf("the box has %d refs, and at most %d can come to the host: its new branches land once it has deleted some", count, maxRefs)
}

// followed is the landed commit that the visible branch should be at, or "". A branch that agentbox
// made follows HEAD if the box has renamed that branch, or has gone on from it.
func (p private) followed(ctx context.Context) (string, error) {
	branch := p.refs["heads/"+p.Branch]
	head := p.refs["HEAD"]
	if !p.Owned || head == "" || head == branch {
		return branch, nil
	}
	if branch == "" {
		return head, nil
	}
	descends, err := git.IsAncestor(ctx, p.Git(), branch, head)
	if descends {
		return head, nil
	}
	return branch, err
}

// ResultRef is the name that a user can give git for the box's HEAD as it has landed: the visible
// branch if that is there or the box has no commit, and otherwise the private ref.
func ResultRef(ctx context.Context, repo store.Repo) (string, error) {
	if err := repo.CheckPresent(); err != nil {
		return "", err
	}
	p, err := readPrivate(ctx, repo)
	if err != nil {
		return "", err
	}
	if head := p.refs["HEAD"]; head == "" || head == p.visible {
		return repo.Branch, nil
	}
	return repo.Refs + "/HEAD", nil
}

// IsLanded is true of the names, below a box's prefix, of its HEAD and its branches.
func IsLanded(name string) bool { return name == "HEAD" || strings.HasPrefix(name, "heads/") }

// private is what the host has for one repository of a box.
type private struct {
	store.Repo
	// refs are named without the repository's prefix.
	refs    map[string]string
	visible string
	// checkedOut is the worktree that has the visible branch, if one does.
	checkedOut string
}

func readPrivate(ctx context.Context, repo store.Repo) (private, error) {
	p := private{Repo: repo, refs: map[string]string{}}
	// Before 2.34, git would leave out a ref whose object is missing.
	out, err := repo.Git().WithEnv("GIT_REF_PARANOIA=1").Pipe(ctx, nil, "for-each-ref", "--format=%(objectname) %(refname) %(worktreepath)", repo.Refs, "refs/heads/"+repo.Branch)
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

// move points the visible branch at tip, unless that would disturb the user or drop a commit of theirs.
func (p private) move(ctx context.Context, tip string) (held string, err error) {
	repo := p.Git()
	branch := "refs/heads/" + p.Branch
	updates := []string{"update " + p.Refs + "/" + landedRef + " " + tip}
	if p.visible == "" {
		if !p.Owned {
			return "it has been deleted on the host", nil
		}
		return "", git.UpdateRefs(ctx, repo, append(updates, "create "+branch+" "+tip)...)
	}

	// The box may rewrite what it made itself, on a branch that was made for it.
	keep := p.refs[usersRef]
	if !p.Owned || p.visible != p.refs[landedRef] {
		keep = p.visible
		updates = append(updates, "update "+p.Refs+"/"+usersRef+" "+keep)
	}
	if keep != "" {
		if kept, err := git.IsAncestor(ctx, repo, keep, tip); err != nil {
			return "", err
		} else if !kept {
			if behind, err := git.IsAncestor(ctx, repo, tip, keep); behind || err != nil {
				return "", err
			}
			return "it has commits on the host that the box's does not", nil
		}
	}
	if inUse := p.inUse(); inUse != "" {
		return inUse, nil
	}
	return "", git.UpdateRefs(ctx, repo, append(updates, "update "+branch+" "+tip+" "+p.visible)...)
}

// inUse says how the user is at work on the visible branch, if they are.
func (p private) inUse() string {
	if p.checkedOut != "" {
		return "it is checked out in " + p.checkedOut
	}
	gitDirs := []string{p.CommonDir}
	linked, _ := os.ReadDir(filepath.Join(p.CommonDir, "worktrees")) // Most repositories have none.
	for _, worktree := range linked {
		gitDirs = append(gitDirs, filepath.Join(p.CommonDir, "worktrees", worktree.Name()))
	}
	for _, dir := range gitDirs {
		for file, doing := range map[string]string{"rebase-merge/head-name": "rebased", "rebase-apply/head-name": "rebased", "BISECT_START": "bisected"} {
			name, _ := os.ReadFile(filepath.Join(dir, file)) // It exists only meanwhile.
			if strings.TrimPrefix(strings.TrimSpace(string(name)), "refs/heads/") == p.Branch {
				return "it is being " + doing + " on the host"
			}
		}
	}
	return ""
}

// Release removes a box's private refs, and its branch if agentbox made that and it has no commits.
// It reports whether the branch remains.
func Release(ctx context.Context, repo store.Repo) (branchRemains bool, err error) {
	if repo.Gone() {
		return false, nil
	}
	p, err := readPrivate(ctx, repo)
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
	return p.visible != "" && !unused, errors.Join(git.UpdateRefs(ctx, repo.Git(), deletions...), ClearQuarantine(repo), os.RemoveAll(notesDir(repo)))
}
