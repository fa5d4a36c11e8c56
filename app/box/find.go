package box

import (
	"context"

	"agentbox/internal/store"
	"agentbox/teleport"
)

// Boxes lists and finds boxes, and reports their state and results.
type Boxes struct{ host *Host }

// Boxes lists and finds boxes, and reports their state and results.
func (h *Host) Boxes() Boxes { return Boxes{host: h} }

// List reads every box, as Store.List does. It first updates the records of those whose repository
// has moved to around dir, or whose linked worktree has been removed.
func (b Boxes) List(ctx context.Context, dir string) ([]store.Box, error) {
	boxes, unreadable := b.host.Store.List()
	locator := &teleport.Locator{Store: b.host.Store, Dir: dir}
	for i, box := range boxes {
		located, err := b.host.Lander().Locate(ctx, box, locator)
		if err != nil {
			// A repository that git cannot read is for a command about its box to report.
			continue
		}
		boxes[i] = located
		if located.Project != box.Project {
			b.afterMove(ctx, box, located)
		}
	}
	return boxes, unreadable
}

// afterMove does the part of a move that must not hold the landing lock.
func (b Boxes) afterMove(ctx context.Context, before, after store.Box) {
	b.host.Notice("Box %s now belongs to %s, and no longer to %s.", after.Name, after.Project, before.Project)
	if teleport.SameCheckout(before, after) {
		if err := b.host.Writer().FollowMove(ctx, before, after, teleport.PathIsFree(before.Project)); err != nil {
			b.host.Notice("Earlier changes to the checkout cannot be undone here: %v", err)
		}
	}
	if after.State == store.Running && !b.host.Relay.Within {
		// The relay lands what the box has committed meanwhile.
		if err := b.host.Relay.Ready(ctx, after.ID); err != nil {
			b.host.Notice("Its commits land with the next command about it: %v", err)
		}
	}
}
