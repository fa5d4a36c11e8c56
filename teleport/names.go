package teleport

import (
	"context"
	"fmt"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/store"
	"agentbox/teleport/landing"
)

// assignNames chooses the branch and the prefix of the private refs. Several worktrees of one repository get numbered
// names. With useBranch, startAtRevision replaces the branch with the user's.
func (c *Capture) assignNames(k *checkout, useBranch bool) {
	k.Branch = landing.BranchPrefix + c.options.Name
	k.Refs = landing.PrivateRefs + c.options.Name
	k.Owned = true
	number := 1
	for _, other := range c.checkouts {
		if other.CommonDir == k.CommonDir {
			number++
		}
	}
	if number > 1 {
		// A box's name cannot contain "+", so these names collide with no other box's.
		k.Branch += fmt.Sprint("+", number)
		k.Refs += fmt.Sprint("+", number)
	} else if useBranch && !k.Plain {
		k.Owned = false
	}
}

// Renamed returns repo with its branch and private refs renamed from the box oldName to the box name.
func Renamed(repo store.Repo, oldName, name string) store.Repo {
	suffix := strings.TrimPrefix(repo.Refs, landing.PrivateRefs+oldName)
	repo.Refs = landing.PrivateRefs + name + suffix
	if repo.Owned {
		repo.Branch = landing.BranchPrefix + name + suffix
	}
	return repo
}

// Claim makes the box's branch in each repository, and pins the commits that it starts with.
func (c *Capture) Claim(ctx context.Context) error {
	for _, k := range c.checkouts {
		if err := landing.Claim(ctx, k.Repo, k.history.refs.all(), k.Owned || k.source.onlyRemote); err != nil {
			return err
		}
	}
	return nil
}

// CheckNames fails if the box's branch or private refs collide with existing refs.
func CheckNames(ctx context.Context, repo store.Repo) error {
	refs, err := readRefs(ctx, repo)
	if err != nil {
		return err
	}
	return checkNames(repo, nil, refs)
}

func checkNames(repo store.Repo, config git.Config, refs []ref) error {
	branch := "refs/heads/" + repo.Branch
	for _, r := range refs {
		short := strings.TrimPrefix(r.name, "refs/heads/")
		remote := remoteWithBranch(config, r.name, repo.Branch)
		switch {
		case repo.Owned && strings.EqualFold(r.name, branch):
			return fmt.Errorf("the branch %s already exists\nChoose another name for the box, or carry on there with `-b %[1]s`", short)
		case repo.Owned && (strings.HasPrefix(branch, r.name+"/") || strings.HasPrefix(r.name, branch+"/")):
			return fmt.Errorf("git cannot make the branch %s beside your branch %s\n"+
				"Rename yours with `git branch -m`, or work on a branch of your own with -b", repo.Branch, short)
		case repo.Owned && remote != "":
			return &RemoteBranchError{Remote: remote, Branch: repo.Branch}
		case strings.HasPrefix(r.name, repo.Refs+"/"):
			return fmt.Errorf("%s/ holds the refs of another box of that name\nChoose another name, or run `agentbox prune`", repo.Refs)
		}
	}
	return nil
}

// RemoteBranchError means that a remote already has a branch with the name of the box's.
type RemoteBranchError struct{ Remote, Branch string }

func (e *RemoteBranchError) Error() string {
	return fmt.Sprintf("the remote %s already has a branch %s, which this box's pushes would collide with\n"+
		"Choose another name for the box. If the branch is gone from there, run `git fetch --prune %[1]s`", e.Remote, e.Branch)
}

// remoteWithBranch returns the remote's name, if ref tracks the box's branch there.
func remoteWithBranch(config git.Config, ref, branch string) string {
	rest, tracks := strings.CutPrefix(ref, "refs/remotes/")
	remote, sameBranch := strings.CutSuffix(rest, "/"+branch)
	// In origin/old/agentbox/x, the remote is not origin/old.
	if !tracks || !sameBranch || strings.Contains(remote, "/") && config.Get("remote."+remote+".url") == "" {
		return ""
	}
	return remote
}
