package teleport

import (
	"context"
	"path/filepath"
	"slices"

	"agentbox/internal/git"
	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/link"
	"agentbox/internal/ondisk"
)

// CheckpointPlan says what a checkpoint of a workspace leaves out, and what a box made from it will have.
type CheckpointPlan repoapi.CheckpointPlan

// PrepareCheckpoint has a box plan a checkpoint of its workspace. The box's files and refs are not changed.
func PrepareCheckpoint(ctx context.Context, client *link.Client) (CheckpointPlan, error) {
	plan, err := repoapi.OpPrepareCheckpoint.Call(ctx, client, link.None{})
	for repo, tips := range plan.Known {
		plan.Known[repo] = slices.DeleteFunc(tips, func(id string) bool { return !git.IsID(id) })
	}
	return CheckpointPlan(plan), err
}

// Intact reports whether the tracked files are unchanged since PrepareCheckpoint. If that holds after the checkpoint
// is taken, git in a box made from it need not read them.
func (p *CheckpointPlan) Intact(ctx context.Context, client *link.Client) bool {
	statHash, err := repoapi.OpStatHash.Call(ctx, client, link.None{})
	return err == nil && statHash == p.StatHash
}

// findKnownCommits records the commits that the box has from its checkpoint, so that their history is not sent again.
// A shallow, partial or borrowed history does not use them.
func (k *checkout) findKnownCommits(ctx context.Context, options Options) error {
	k.manifest.Intact = options.Intact
	incomplete := k.manifest.Partial || ondisk.Exists(filepath.Join(k.CommonDir, "shallow"))
	if incomplete || options.Depth > 0 || options.Borrow {
		return nil
	}
	known, err := git.ExistingIDs(ctx, k.Git(), options.Known[k.Path]...)
	k.history.known = git.Excluded(known...)
	return err
}
