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
	h, err := readHostRefs(ctx, repo)
	return Branch{
		Commit: h.visible, CheckedOut: h.checkedOut, Landed: h.refs[LandedRef], LandedRef: repo.Refs + "/" + LandedRef,
		Rewritable: h.isRewritable(),
	}, err
}

func (h hostRefs) isRewritable() bool {
	return h.Owned && h.visible == h.refs[LandedRef] && h.refs[UsersRef] == ""
}

// branchTarget returns the landed commit that the visible branch should point at, or "". A branch that agentbox
// created follows the box's HEAD if the box has renamed the branch, or if HEAD descends from it and is the box's work.
func (h hostRefs) branchTarget(ctx context.Context) (string, error) {
	branch := h.refs["heads/"+h.Branch]
	head := h.refs["HEAD"]
	if !h.Owned || head == "" || head == branch {
		return branch, nil
	}
	if branch == "" {
		return head, nil
	}
	if h.isGiven(head) {
		return branch, nil
	}
	descends, err := git.IsAncestor(ctx, h.Git(), branch, head)
	if descends {
		return head, nil
	}
	return branch, err
}

// moveBranch points the visible branch at tip. If the user is working on it, or would lose a commit, it returns the
// reason instead.
func (h hostRefs) moveBranch(ctx context.Context, tip string) (held string, err error) {
	repo := h.Git()
	branch := "refs/heads/" + h.Branch
	updates := []string{"update " + h.Refs + "/" + LandedRef + " " + tip}
	if h.visible == "" {
		if !h.Owned {
			return "it has been deleted on the host", nil
		}
		return "", git.UpdateRefs(ctx, repo, append(updates, "create "+branch+" "+tip)...)
	}

	// The box may rewrite its own commits on a branch that agentbox created. Any other commit must stay in the
	// history.
	keep := h.refs[UsersRef]
	if !h.Owned || h.visible != h.refs[LandedRef] {
		keep = h.visible
		updates = append(updates, "update "+h.Refs+"/"+UsersRef+" "+keep)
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
	if inUse := h.inUse(); inUse != "" {
		return inUse, nil
	}
	return "", git.UpdateRefs(ctx, repo, append(updates, "update "+branch+" "+tip+" "+h.visible)...)
}

// inUse describes how the user is working on the visible branch, or returns "".
func (h hostRefs) inUse() string {
	if h.checkedOut != "" {
		return "it is checked out in " + h.checkedOut
	}
	gitDirs := []string{h.CommonDir}
	linked, _ := os.ReadDir(filepath.Join(h.CommonDir, "worktrees")) // Most repositories have none.
	for _, worktree := range linked {
		gitDirs = append(gitDirs, filepath.Join(h.CommonDir, "worktrees", worktree.Name()))
	}
	for _, dir := range gitDirs {
		for file, doing := range map[string]string{"rebase-merge/head-name": "rebased", "rebase-apply/head-name": "rebased", "BISECT_START": "bisected"} {
			name, _ := os.ReadFile(filepath.Join(dir, file)) // It exists only during that operation.
			if strings.TrimPrefix(strings.TrimSpace(string(name)), "refs/heads/") == h.Branch {
				return "it is being " + doing + " on the host"
			}
		}
	}
	return ""
}
