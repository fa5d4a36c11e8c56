package queue

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"agentbox/internal/guestapi"
	"agentbox/internal/store"
	"agentbox/internal/text"
	"agentbox/teleport"
	"agentbox/teleport/work"
)

const (
	denial  = "The user does not allow that. Go on without it, or say why you cannot."
	resolve = "Your branch cannot be merged into the user's, because of conflicts in %s. " +
		"In %s, run `git merge %s`, resolve the conflicts so that the intent of both sides is kept, and commit."
	leaveStash = " The user's own uncommitted edits are in the latest stash, so that git can merge. Do not commit them."
)

var errNothingAsked = errors.New("it has asked nothing that a yes or a no would answer: reply instead")

// Approve says yes to what the report asks, and to nothing that has been asked since. A budget is doubled.
func (f Queue) Approve(ctx context.Context, r Report) error {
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
		return f.AllowOnce(ctx, b)
	}
	return f.Continue(ctx, r.Box)
}

// Deny says no to it.
func (f Queue) Deny(ctx context.Context, r Report) error {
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

// Merge merges all that Diff has shown of that state, by first committing what the agent has not, and says so in a sentence.
// It fails with a *work.Conflict, a *work.MovedOn or otherwise, and then leaves the host as it was.
func (f Queue) Merge(ctx context.Context, r Report, state string) (said string, err error) {
	c, err := f.Connect(ctx, r.Box)
	if err != nil {
		return "", err
	}
	defer c.Close()
	all, err := c.CommitAndMerge(ctx, state, commitSubject(r), f.Writer())
	if err != nil {
		return "", err
	} else if len(all) == 0 {
		return r.Name + " has nothing to merge.", f.Dismiss(ctx, r.ID)
	}
	commits := 0
	var notes []string
	for _, merged := range all {
		commits += merged.Commits
		notes = append(notes, merged.Notes...)
	}
	// The outermost repository comes last.
	said = fmt.Sprintf("Merged %s from %s into %s.", text.Count(commits, "commit"), r.Name, all[len(all)-1].Into)
	return strings.Join(append([]string{said}, notes...), " "), f.Dismiss(ctx, r.ID)
}

func commitSubject(r Report) string {
	if r.Title == "" {
		return "Work of box " + r.Name
	}
	return r.Title
}

// SendBack gives a box the host's HEAD, and asks its agent to make the merge that conflicted.
func (f Queue) SendBack(ctx context.Context, r Report, conflict *work.Conflict) error {
	// The box is changed only if its agent can be told why.
	if err := f.CheckSend(r.Box, resolve); err != nil {
		return err
	}
	c, err := f.Connect(ctx, r.Box)
	if err != nil {
		return err
	}
	defer c.Close()
	repo, err := c.Repo(conflict.Path)
	if err != nil {
		return err
	}
	stashed, err := c.PrepareMerge(ctx, repo.Path, commitSubject(r))
	if err != nil {
		return err
	}
	message := fmt.Sprintf(resolve, text.Some(conflict.Files, 50), path.Clean(repo.BoxDir()), teleport.HostRef)
	if stashed {
		message += leaveStash
	}
	return f.Send(ctx, c.Box, message)
}
