package relay

import (
	"context"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"agentbox/internal/agent"
	"agentbox/internal/guestapi"
	"agentbox/internal/link"
	"agentbox/internal/store"
)

const (
	// maxStreams bounds the streams that one box has open, and so what it can make the relay hold.
	maxStreams = 128
	// maxGitRuns bounds the git programs that one box has running on the host.
	maxGitRuns = 8
	// landingPause is the least time between two landings of one box.
	landingPause = 25 * time.Millisecond
	// maxChanged is how many repositories are noted by name. Past it, all are landed.
	maxChanged = 64
)

// connection is one open link, and all that is served on it.
type connection struct {
	*relay
	// id and name are the box's.
	id, name string
	link     *link.Link
	gitRuns  chan struct{}
	meter    *meter
	listing  lastListing
	filters  *filters

	// landing, repair, history and turn wake the goroutines that do those jobs.
	landing, repair, history, turn chan struct{}
	changes                        sync.Mutex
	// changed holds the paths of the repositories to land, unless everything is set.
	changed    map[string]bool
	everything bool
}

func newConnection(r *relay, box store.Box, l *link.Link) *connection {
	return &connection{
		relay: r, id: box.ID, name: box.Name, link: l,
		gitRuns: make(chan struct{}, maxGitRuns),
		landing: make(chan struct{}, 1),
		repair:  make(chan struct{}, 1),
		history: make(chan struct{}, 1),
		turn:    make(chan struct{}, 1),
		meter:   r.meters.of(r.Store, box),
		changed: map[string]bool{},
		filters: newFilters(),
	}
}

// serve returns when the link has ended, and all work for it has too.
func (c *connection) serve(ctx context.Context) {
	var jobs sync.WaitGroup
	defer jobs.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer c.link.Close()

	jobs.Go(func() { c.whenWoken(ctx, c.landing, "land commits", c.land) })
	jobs.Go(func() { c.whenWoken(ctx, c.history, "send history", c.sendHistory) })
	jobs.Go(func() { c.whenWoken(ctx, c.turn, "follow the agent", c.syncTurn) })
	jobs.Go(func() { c.repairAfterLandings(ctx) })
	jobs.Go(func() {
		defer cancel()
		select {
		case <-c.link.CloseChan():
		case <-ctx.Done():
		}
	})
	c.catchUp()
	slog.Debug("link ended", "box", c.id, "error", serveHTTP(ctx, streams{Link: c.link, slots: make(chan struct{}, maxStreams)}, c.routes()))
}

func (c *connection) routes() http.Handler {
	routes := http.NewServeMux()
	proxy := c.egress()
	routes.HandleFunc("POST "+guestapi.RefsChanged, c.refsChanged)
	routes.HandleFunc("POST "+guestapi.TurnChanged, func(http.ResponseWriter, *http.Request) { signal(c.turn) })
	routes.HandleFunc("POST "+guestapi.CheckpointRoute, c.checkpoint)
	routes.HandleFunc("POST "+guestapi.GitRoute, c.git)
	routes.HandleFunc("POST "+guestapi.FilterRoute, c.filter)
	routes.HandleFunc("POST "+guestapi.GHRoute, c.gh())
	for _, api := range agent.APIs {
		routes.Handle("/"+api.Name+"/", http.StripPrefix("/"+api.Name, c.gateway(api)))
	}
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		// A client that ignores NO_PROXY asks the proxy for the gateway itself.
		if request.Method != http.MethodConnect && (!request.URL.IsAbs() || request.URL.Host == link.Gateway) {
			routes.ServeHTTP(w, request)
		} else {
			proxy.ServeHTTP(w, request)
		}
	})
}

// catchUp does what may have come due while there was no link.
func (c *connection) catchUp() {
	c.changes.Lock()
	defer c.changes.Unlock()
	c.everything = true
	signal(c.landing)
	signal(c.history)
	signal(c.turn)
}

func (c *connection) refsChanged(_ http.ResponseWriter, request *http.Request) {
	c.changes.Lock()
	defer c.changes.Unlock()
	if len(c.changed) < maxChanged {
		c.changed[request.URL.Query().Get("repo")] = true
	} else {
		c.everything = true
	}
	signal(c.landing)
}

// whenWoken runs job once for any number of wakings, until ctx ends.
func (c *connection) whenWoken(ctx context.Context, woken <-chan struct{}, name string, job func(context.Context, store.Box) error) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-woken:
		}
		box, err := c.Store.Get(c.id)
		if err == nil && box.State != store.Creating {
			err = job(ctx, box)
		}
		if err != nil && ctx.Err() == nil {
			slog.Warn(name, "box", c.id, "error", err)
		}
		time.Sleep(landingPause)
	}
}

func (c *connection) land(ctx context.Context, _ store.Box) error {
	c.changes.Lock()
	paths := slices.Collect(maps.Keys(c.changed))
	everything := c.everything
	c.changed = map[string]bool{}
	c.everything = false
	c.changes.Unlock()
	if everything {
		paths = nil
	} else if len(paths) == 0 {
		return nil
	}
	defer signal(c.repair)
	return c.withClient(ctx, func(client *link.Client) error {
		_, err := c.Boxes.Land(ctx, c.id, client, paths...)
		return err
	})
}

func (c *connection) syncTurn(ctx context.Context, _ store.Box) error {
	return c.withClient(ctx, func(client *link.Client) error {
		_, err := c.Boxes.SyncTurn(ctx, c.id, client)
		return err
	})
}

func (c *connection) sendHistory(ctx context.Context, box store.Box) error {
	if !slices.ContainsFunc(box.Repos, func(r store.Repo) bool { return r.HistoryPending }) {
		return nil
	}
	return c.withClient(ctx, func(client *link.Client) error { return c.Boxes.CompleteHistory(ctx, c.id, client) })
}

func (c *connection) withClient(ctx context.Context, use func(*link.Client) error) error {
	client, err := c.link.Client(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	return use(client)
}
