package box

import (
	"context"
	"slices"
	"sync"
	"time"

	"agentbox/internal/store"
)

const relayStatusTimeout = 3 * time.Second

// Observe sets each box's State to what it is now. A box that the relay has a link to is running,
// and one that agentbox put to rest is taken to be at rest unless it may be billing; providers are asked about the others.
func (b Boxes) Observe(ctx context.Context, boxes []store.Box) {
	if len(boxes) == 0 {
		return
	}
	brief, cancel := context.WithTimeout(ctx, relayStatusTimeout)
	defer cancel()
	relay, _ := b.host.Relay.Status(brief) // With no relay, no box is linked.
	var probes sync.WaitGroup
	for i, box := range boxes {
		switch {
		case box.State == store.Queued, box.State == store.Saved:
		case box.State == store.Creating && !b.host.Store.Busy(box.ID, store.Lifecycle):
			boxes[i].State = store.Failed
		case box.State == store.Running && !slices.Contains(relay.Linked, box.ID):
			probes.Go(func() { boxes[i].State = b.host.Providers.Probe(ctx, box) })
		case box.State != store.Running && b.host.Providers.Rents(ctx, box.Provider) && !b.host.Store.Busy(box.ID, store.Lifecycle):
			probes.Go(func() {
				if state := b.host.Providers.Probe(ctx, box); state != store.Unreachable {
					boxes[i].State = state
				}
			})
		}
	}
	probes.Wait()
}
