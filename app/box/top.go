package box

import (
	"context"
	"sync"
	"time"

	"agentbox/internal/guestapi"
	"agentbox/internal/link"
	"agentbox/internal/store"
)

const measureTimeout = 5 * time.Second

// Load is what a box uses now. For one that is at rest, that is zero.
type Load struct {
	store.Box
	guestapi.Usage
	// Problem is why a running box could not be measured.
	Problem error
}

// Measure asks all the boxes that run at once, and wakes none.
func (b Boxes) Measure(ctx context.Context, boxes []store.Box) []Load {
	b.Observe(ctx, boxes)
	ctx, cancel := context.WithTimeout(ctx, measureTimeout)
	defer cancel()
	loads := make([]Load, len(boxes))
	var asking sync.WaitGroup
	for i, box := range boxes {
		loads[i].Box = box
		if box.State == store.Running {
			asking.Go(func() { loads[i].Usage, loads[i].Problem = b.measure(ctx, box) })
		}
	}
	asking.Wait()
	return loads
}

func (b Boxes) measure(ctx context.Context, box store.Box) (guestapi.Usage, error) {
	client, err := b.host.Relay.Dial(ctx, box.ID)
	if err != nil {
		return guestapi.Usage{}, err
	}
	defer client.Close()
	return guestapi.Measure.Call(ctx, client, link.None{})
}
