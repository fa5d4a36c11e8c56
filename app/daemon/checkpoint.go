package daemon

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"agentbox/app/box"
	"agentbox/internal/guestapi"
	"agentbox/internal/link"
	"agentbox/relay"
)

// checkpointInterval is the least time between two checkpoints that a box requests.
const checkpointInterval = time.Minute

// checkpointLimit limits the rate of one box's checkpoints.
type checkpointLimit struct {
	mu   sync.Mutex
	next time.Time
}

// reserve returns zero and starts a new interval if the box may take a checkpoint now. Otherwise it returns the time left.
func (l *checkpointLimit) reserve() time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	if left := time.Until(l.next); left > 0 {
		return left
	}
	l.next = time.Now().Add(checkpointInterval)
	return 0
}

// checkpointHandler takes the checkpoints that a box requests.
type checkpointHandler struct {
	host  *box.Host
	box   *relay.Box
	limit *checkpointLimit
}

func (h checkpointHandler) serve(w http.ResponseWriter, _ *http.Request, request guestapi.CheckpointRequest) {
	if left := h.limit.reserve(); left > 0 {
		http.Error(w, fmt.Sprintf("a box may ask for one checkpoint a minute: try again in %s", left.Round(time.Second)), http.StatusTooManyRequests)
		return
	}
	// A checkpoint that restarts the box ends the link, so it runs in the background. The box gets a warning first.
	warned := make(chan string, 1)
	taken := make(chan error, 1)
	var name string
	h.box.Go(func(ctx context.Context) {
		err := h.box.WithClient(ctx, func(client *link.Client) (err error) {
			name, err = box.CheckpointForBox(ctx, h.host, h.box.ID, client, request.Name, func(warning string) { warned <- warning })
			return err
		})
		h.box.AuditResult("checkpoint", "take checkpoint "+name, err)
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
