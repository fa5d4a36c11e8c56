package landing

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/store"
)

// Branch is a box's visible branch on the host.
type Branch struct {
	// Commit is empty if there is no such branch, and CheckedOut if no worktree has it.
	Commit, CheckedOut string
	// Landed is where agentbox last put it, and LandedRef the ref that says so.
	Landed, LandedRef string
	// Rewritable is set if agentbox made it, and it has no commit of the user's.
	Rewritable bool
}

// ReadBranch is for a caller that moves the branch while it is checked out, which a landing does not.
func ReadBranch(ctx context.Context, repo store.Repo) (Branch, error) {
	p, err := readHostRefs(ctx, repo)
	return Branch{
		Commit: p.visible, CheckedOut: p.checkedOut, Landed: p.refs[landedRef], LandedRef: repo.Refs + "/" + landedRef,
		Rewritable: p.Owned && p.visible == p.refs[landedRef] && p.refs[usersRef] == "",
	}, err
}

// branchTarget is the landed commit that the visible branch should be at, or "". A branch that agentbox
// made follows HEAD if the box has renamed that branch, or has gone on from it.
func (p hostRefs) branchTarget(ctx context.Context) (string, error) {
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

// moveBranch points the visible branch at tip, unless that would disturb the user or drop a commit of theirs.
func (p hostRefs) moveBranch(ctx context.Context, tip string) (held string, err error) {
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
func (p hostRefs) inUse() string {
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
