package daemon

import (
	"context"
	"time"

	"agentbox/app/box"
	"agentbox/internal/wait"
)

// A `git prune` that races with a landing deletes the landed objects a while later. So the daemon checks the box's refs
// every repairInterval, until repairWindow has passed since the last landing.
const (
	repairInterval = 3 * time.Second
	repairWindow   = 2 * time.Minute
)

// repairAfterLandings checks and repairs the box's refs on the host after each landing, until ctx ends.
func repairAfterLandings(ctx context.Context, host *box.Host, id string, landed wait.Signal) {
	var due <-chan time.Time
	var until time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-landed:
			if until.IsZero() {
				// This is the link's first landing. Objects may have been deleted while the box had no link.
				repairRefs(ctx, host, id)
			}
			until = time.Now().Add(repairWindow)
		case <-due:
			due = nil
			repairRefs(ctx, host, id)
		}
		if due == nil && time.Now().Before(until) {
			due = time.After(repairInterval)
		}
	}
}

func repairRefs(ctx context.Context, host *box.Host, id string) {
	record, err := host.Store.Get(id)
	if err == nil {
		err = host.Boxes().Repair(ctx, record)
	}
	logFailure(ctx, host.Store, id, "repair refs", err)
}
