package landing

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/store"
)

// Branch is the state of a box's visible branch on the host.
type Branch struct {
	// Commit is empty if the branch does not exist. CheckedOut is the worktree that has it checked out, if any.
	Commit, CheckedOut string
	// Landed is the commit that agentbox last moved it to. LandedRef is the ref that records this.
	Landed, LandedRef string
	// Rewritable is set if agentbox created the branch, and the user has not committed to it.
	Rewritable bool
}

// ReadBranch reads the visible branch. It is for callers that move the branch while it is checked out, which Land
// never does.
func ReadBranch(ctx context.Context, repo store.Repo) (Branch, error) {
	p, err := readHostRefs(ctx, repo)
	return Branch{
		Commit: p.visible, CheckedOut: p.checkedOut, Landed: p.refs[landedRef], LandedRef: repo.Refs + "/" + landedRef,
		Rewritable: p.Owned && p.visible == p.refs[landedRef] && p.refs[usersRef] == "",
	}, err
}

// branchTarget returns the landed commit that the visible branch should point at, or "". A branch that agentbox
// created follows the box's HEAD if the box has renamed the branch, or if HEAD descends from it.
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

// moveBranch points the visible branch at tip. If the user is working on it, or would lose a commit, it returns the
// reason instead.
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

	// The box may rewrite its own commits on a branch that agentbox created. Any other commit must stay in the
	// history.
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

// inUse describes how the user is working on the visible branch, or returns "".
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
			name, _ := os.ReadFile(filepath.Join(dir, file)) // It exists only during that operation.
			if strings.TrimPrefix(strings.TrimSpace(string(name)), "refs/heads/") == p.Branch {
				return "it is being " + doing + " on the host"
			}
		}
	}
	return ""
}
