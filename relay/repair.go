package relay

import (
	"context"
	"log/slog"
	"time"
)

// A `git prune` that raced with a landing removes its objects a while later. So the relay checks
// the box's refs every repairPause, for repairWindow after the last landing.
const (
	repairPause  = 3 * time.Second
	repairWindow = 2 * time.Minute
)

// repairAfterLandings returns when ctx ends.
func (c *connection) repairAfterLandings(ctx context.Context) {
	var due <-chan time.Time
	var until time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-c.repair:
			if until.IsZero() {
				// This is the link's first landing, and objects may have gone while there was none.
				c.repairRefs(ctx)
			}
			until = time.Now().Add(repairWindow)
		case <-due:
			due = nil
			c.repairRefs(ctx)
		}
		if due == nil && time.Now().Before(until) {
			due = time.After(repairPause)
		}
	}
}

func (c *connection) repairRefs(ctx context.Context) {
	box, err := c.Store.Get(c.id)
	if err == nil {
		err = c.Boxes.Repair(ctx, box)
	}
	if err != nil && ctx.Err() == nil {
		slog.Warn("repair refs", "box", c.id, "error", err)
	}
}
