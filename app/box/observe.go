package box

import (
	"context"
	"slices"
	"sync"
	"time"

	"agentbox/internal/store"
	"agentbox/provider"
)

// States that a box can be seen in, besides those of its machine and store.Creating.
const (
	// Unreachable is a box whose provider does not answer.
	Unreachable provider.State = "unreachable"
	// Failed is a box whose create was killed, and which has not been cleared away yet.
	Failed provider.State = "failed"
)

const relayStatusTimeout = 3 * time.Second

// Observe sets each box's State to what it is now. A box that the relay has a link to is running,
// and one that agentbox put to rest is taken to be at rest unless it may be billing; providers are asked about the others.
func (h *Host) Observe(ctx context.Context, boxes []store.Box) {
	if len(boxes) == 0 {
		return
	}
	brief, cancel := context.WithTimeout(ctx, relayStatusTimeout)
	defer cancel()
	relay, _ := h.Relay.Status(brief) // With no relay, no box is linked.
	var probes sync.WaitGroup
	for i, box := range boxes {
		switch {
		case box.State == store.Queued, box.State == store.Saved:
		case box.State == store.Creating && !h.Store.Busy(box.ID, store.Lifecycle):
			boxes[i].State = Failed
		case box.State == provider.Running && !slices.Contains(relay.Linked, box.ID):
			probes.Go(func() { boxes[i].State = h.probe(ctx, box) })
		case box.State != provider.Running && h.Rents(ctx, box.Provider) && !h.Store.Busy(box.ID, store.Lifecycle):
			probes.Go(func() {
				if state := h.probe(ctx, box); state != Unreachable {
					boxes[i].State = state
				}
			})
		}
	}
	probes.Wait()
}

func (h *Host) probe(ctx context.Context, box store.Box) provider.State {
	p, err := h.Provider(ctx, box)
	if err != nil {
		return Unreachable
	}
	ctx, cancel := context.WithTimeout(ctx, patience(p).probe)
	defer cancel()
	state, err := p.State(ctx, box.ID)
	if err != nil {
		return Unreachable
	}
	return state
}
