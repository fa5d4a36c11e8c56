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

// PrepareCheckpoint readies a box's workspace for a checkpoint. The box's own work is not disturbed.
func PrepareCheckpoint(ctx context.Context, client *link.Client) (CheckpointPlan, error) {
	plan, err := repoapi.OpPrepareCheckpoint.Call(ctx, client, link.None{})
	for repo, tips := range plan.Known {
		plan.Known[repo] = slices.DeleteFunc(tips, func(id string) bool { return !git.IsID(id) })
	}
	return CheckpointPlan(plan), err
}

// Intact reports whether the tracked files are known to be as PrepareCheckpoint found them. If they are once the
// checkpoint has been taken, a box from it need not read them.
func (p *CheckpointPlan) Intact(ctx context.Context, client *link.Client) bool {
	statHash, err := repoapi.OpStatHash.Call(ctx, client, link.None{})
	return err == nil && statHash == p.StatHash
}

// findKnownCommits sets the commits that the box has from its checkpoint, if they spare sending any.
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
