package relay

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"agentbox/internal/guestapi"
	"agentbox/internal/link"
)

// checkpointPause is the least time between two checkpoints that a box asks for.
const checkpointPause = time.Minute

// pace lets each box do something once in a while. It outlives links, which a box can drop at will.
type pace struct {
	mu   sync.Mutex
	next map[string]time.Time
}

// wait returns how long the box has to wait. If that is no time, its next wait begins.
func (p *pace) wait(id string, pause time.Duration) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	if left := time.Until(p.next[id]); left > 0 {
		return left
	}
	if p.next == nil {
		p.next = map[string]time.Time{}
	}
	p.next[id] = time.Now().Add(pause)
	return 0
}

func (p *pace) forget(id string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.next, id)
}

func (c *connection) checkpoint(w http.ResponseWriter, r *http.Request) {
	var request guestapi.CheckpointRequest
	if !readJSON(w, r, &request) {
		return
	}
	if left := c.checkpoints.wait(c.id, checkpointPause); left > 0 {
		http.Error(w, fmt.Sprintf("a box may ask for one checkpoint a minute: try again in %s", left.Round(time.Second)), http.StatusTooManyRequests)
		return
	}
	// The checkpoint may end the link, and so must outlive the request.
	warned := make(chan string, 1)
	taken := make(chan error, 1)
	var name string
	c.background(func(ctx context.Context) {
		err := c.withClient(ctx, func(client *link.Client) (err error) {
			name, err = c.Boxes.CheckpointFor(ctx, c.id, client, request.Name, func(warning string) { warned <- warning })
			return err
		})
		c.recordResult("checkpoint", "take checkpoint "+name, err)
		taken <- err
	})
	select {
	case warning := <-warned:
		fmt.Fprintln(w, warning)
	case err := <-taken:
		if err != nil {
			http.Error(w, err.Error(), http.StatusConflict)
			return
		}
		fmt.Fprintf(w, "Took checkpoint %s. New boxes start from it after `agentbox checkpoint set-default %[1]s` on the host.\n", name)
	}
}
