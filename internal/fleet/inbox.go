package fleet

import (
	"context"
	"errors"
	"fmt"
	"path"

	"agentbox/internal/guestapi"
	"agentbox/internal/store"
	"agentbox/internal/text"
	"agentbox/teleport"
)

const (
	denial  = "The user does not allow that. Go on without it, or say why you cannot."
	resolve = "Your branch cannot be merged into the user's, because of conflicts in %s. " +
		"In %s, run `git merge %s`, resolve the conflicts so that the intent of both sides is kept, and commit."
)

// InInbox is true of a box that needs the user, who has not dealt with it yet.
func InInbox(r Report) bool {
	switch {
	case !r.Settled() || r.State == Idle:
		return false
	case r.Approval != "":
		return true
	case r.Box.Halt != nil:
		return !r.Box.Halt.Seen
	}
	return !r.Box.Turn.Seen
}

// Dismiss takes a box out of the inbox until something else happens to it.
func (f Fleet) Dismiss(ctx context.Context, id string) error {
	_, err := f.Store.Update(ctx, id, func(b *store.Box) {
		if b.Turn.Seen = true; b.Halt != nil {
			b.Halt.Seen = true
		}
	})
	return err
}

var errNothingAsked = errors.New("it has asked nothing that a yes or a no would answer: reply instead")

// Approve says yes to what the report asks, and to nothing that has been asked since. A budget is doubled.
func (f Fleet) Approve(ctx context.Context, r Report) error {
	switch b := r.Box; {
	case !r.Approvable:
		return errNothingAsked
	case r.Approval != "":
		return f.Relay.Answer(ctx, r.Approval, true)
	case b.Halt != nil && b.Halt.Kind == store.OverBudget:
		usage, err := f.Store.Usage(b.ID)
		if err == nil {
			_, err = f.SetBudget(ctx, b.ID, 2*usage.Total())
		}
		return err
	case b.Halt == nil && b.Turn.Dialog == guestapi.PermissionDialog:
		return f.post(ctx, b, store.Message{Approves: b.Turn.Serial}, "")
	}
	return f.goOn(ctx, r.Box)
}

// Deny says no to it.
func (f Fleet) Deny(ctx context.Context, r Report) error {
	switch {
	case !r.Approvable:
		return errNothingAsked
	case r.Approval != "":
		return f.Relay.Answer(ctx, r.Approval, false)
	case r.Box.Halt == nil && r.Box.Turn.Dialog == guestapi.PermissionDialog:
		return f.Send(ctx, r.Box, denial)
	}
	return f.Dismiss(ctx, r.ID)
}

// Merge merges all that Diff shows, by first committing what the agent has not. It fails with a *teleport.Conflict,
// or otherwise, and leaves the host as it was.
func (f Fleet) Merge(ctx context.Context, r Report) (commits int, err error) {
	c, err := f.Connect(ctx, r.Box)
	if err != nil {
		return 0, err
	}
	defer c.Close()
	if _, err := c.CommitOwn(ctx, commitSubject(r)); err != nil {
		return 0, err
	}
	if err := c.Merge(ctx, func(_ store.Repo, merged teleport.Merged) { commits += merged.Commits }); err != nil {
		return commits, err
	}
	return commits, f.Dismiss(ctx, r.ID)
}

func commitSubject(r Report) string {
	if r.Title == "" {
		return "Work of box " + r.Name
	}
	return r.Title
}

// SendBack gives a box the host's HEAD, and asks its agent to make the merge that conflicted.
func (f Fleet) SendBack(ctx context.Context, b store.Box, conflict *teleport.Conflict) error {
	c, err := f.Connect(ctx, b)
	if err != nil {
		return err
	}
	defer c.Close()
	if err := teleport.SendHead(ctx, c.Client, conflict.Repo); err != nil {
		return err
	}
	return f.Send(ctx, c.Box, fmt.Sprintf(resolve, text.Some(conflict.Files, 50), path.Clean(conflict.Repo.BoxDir()), teleport.HostRef))
}
