package daemon

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"agentbox/app/box"
	"agentbox/internal/link"
	"agentbox/internal/store"
	"agentbox/internal/wait"
	"agentbox/relay"
	"agentbox/teleport/work"
)

const (
	// jobInterval is the least time between two runs of one job.
	jobInterval = 25 * time.Millisecond
	// maxChangedRepos limits the repositories that wait to be landed by name. Beyond it, all are landed.
	maxChangedRepos = 64
)

// syncJobs keep a box and the host in step. They land commits, send older history and record the agent's turn.
type syncJobs struct {
	landing, history, turn wait.Signal

	mu sync.Mutex
	// changedRepos holds the paths of the repositories to land. It does not count while landAll is set.
	changedRepos map[string]bool
	landAll      bool
}

func newSyncJobs() *syncJobs {
	return &syncJobs{landing: wait.NewSignal(), history: wait.NewSignal(), turn: wait.NewSignal(), changedRepos: map[string]bool{}}
}

// requestAll makes every job run, for the changes that happened while the box had no link or was being created.
func (j *syncJobs) requestAll() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.landAll = true
	j.landing.Send()
	j.history.Send()
	j.turn.Send()
}

func (j *syncJobs) requestLanding(repo string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(j.changedRepos) < maxChangedRepos {
		j.changedRepos[repo] = true
	} else {
		j.landAll = true
	}
	j.landing.Send()
}

// takeLanding returns the requested landing and clears the request. No paths mean all repositories.
func (j *syncJobs) takeLanding() (paths []string, requested bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if !j.landAll {
		paths = slices.Collect(maps.Keys(j.changedRepos))
	}
	requested = j.landAll || len(paths) > 0
	clear(j.changedRepos)
	j.landAll = false
	return paths, requested
}

// run runs the jobs over one link. It returns when ctx has ended and so have the jobs.
func (j *syncJobs) run(ctx context.Context, host *box.Host, linked *relay.Box) {
	landed := wait.NewSignal()
	land := func(store.Box) error {
		paths, requested := j.takeLanding()
		if !requested {
			return nil
		}
		defer landed.Send()
		return linked.WithClient(ctx, func(client *link.Client) error {
			_, err := work.Land(ctx, host.Lander(), linked.ID, client, paths...)
			return err
		})
	}
	sendHistory := func(record store.Box) error {
		if !slices.ContainsFunc(record.Repos, func(r store.Repo) bool { return r.HistoryPending }) {
			return nil
		}
		return linked.WithClient(ctx, func(client *link.Client) error { return host.Lander().CompleteHistory(ctx, linked.ID, client) })
	}
	// SyncTurn itself lands the commits before it records that a turn has ended.
	syncTurn := func(store.Box) error {
		return linked.WithClient(ctx, func(client *link.Client) error {
			_, err := box.SyncTurn(ctx, host, linked.ID, client)
			return err
		})
	}

	j.requestAll()
	var jobs sync.WaitGroup
	jobs.Go(func() { runOnSignal(ctx, linked, j.landing, "land commits", land) })
	jobs.Go(func() { runOnSignal(ctx, linked, j.history, "send history", sendHistory) })
	jobs.Go(func() { runOnSignal(ctx, linked, j.turn, "record the agent's turn", syncTurn) })
	jobs.Go(func() { repairAfterLandings(ctx, host, linked.ID, landed) })
	jobs.Wait()
}

// runOnSignal runs job after each signal until ctx ends. It skips the job while the box is being created.
func runOnSignal(ctx context.Context, linked *relay.Box, wake wait.Signal, name string, job func(store.Box) error) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-wake:
		}
		record, err := linked.Store.Get(linked.ID)
		if err == nil && record.State != store.Creating {
			err = job(record)
		}
		// ctx ends only a moment after the link. The next link runs every job again.
		if linked.LinkIsOpen() {
			logFailure(ctx, linked.Store, linked.ID, name, err)
		}
		time.Sleep(jobInterval)
	}
}
