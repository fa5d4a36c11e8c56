package teleport

import (
	"context"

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
	p, err := readPrivate(ctx, repo)
	return Branch{
		Commit: p.visible, CheckedOut: p.checkedOut, Landed: p.refs[landedRef], LandedRef: repo.Refs + "/" + landedRef,
		Rewritable: p.Owned && p.visible == p.refs[landedRef] && p.refs[usersRef] == "",
	}, err
}
