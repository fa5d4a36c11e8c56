package relay

import (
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

func (c *connection) checkpoint(w http.ResponseWriter, r *http.Request) {
	var request guestapi.CheckpointRequest
	if !readJSON(w, r, &request) {
		return
	}
	if left := c.checkpoints.wait(c.id, checkpointPause); left > 0 {
		http.Error(w, fmt.Sprintf("a box may ask for one checkpoint a minute: try again in %s", left.Round(time.Second)), http.StatusTooManyRequests)
		return
	}
	var name string
	err := c.withClient(r.Context(), func(client *link.Client) (err error) {
		name, err = c.Boxes.CheckpointFor(r.Context(), c.id, client, request.Name)
		return err
	})
	if c.recordResult("checkpoint", "take checkpoint "+name, err); err != nil {
		http.Error(w, err.Error(), http.StatusConflict)
		return
	}
	fmt.Fprintf(w, "Took checkpoint %s. New boxes start from it after `agentbox checkpoint set-default %[1]s` on the host.\n", name)
}
