// Package relay is the host's end of every link. It holds the user's credentials, and uses them on
// a box's behalf: for git, for model calls, and for the internet where a box has no route of its own.
//
// One relay runs for each user, in the background. Commands reach it, and through it their boxes,
// with a Client.
package relay

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"agentbox/internal/link"
	"agentbox/internal/store"
	"agentbox/provider"
)

// Boxes are the operations on boxes that the relay is handed.
type Boxes interface {
	// Provider opens the provider that made the box.
	Provider(ctx context.Context, box store.Box) (provider.Provider, error)
	// Located reads a box's record, with the paths that its repositories have now.
	Located(ctx context.Context, id string) (store.Box, error)
	// Land brings home the commits of the repositories at the given paths, or of all if there are none.
	Land(ctx context.Context, id string, client *link.Client, paths ...string) (store.Box, error)
	// Repair mends the box's refs on the host if objects that they lead to are missing.
	Repair(ctx context.Context, box store.Box) error
	// SyncTurn records where the box's agent stands.
	SyncTurn(ctx context.Context, id string, client *link.Client) (store.Box, error)
	// CompleteHistory sends the box whatever history it is still owed.
	CompleteHistory(ctx context.Context, id string, client *link.Client) error
	// Fetch brings commits from a git directory in the box into one of its repositories on the host.
	Fetch(ctx context.Context, id string, client *link.Client, repo store.Repo, gitDir string, commits []string) error
	// CheckpointFor takes a checkpoint that the box has asked for, and returns its name.
	// If that is going to restart the box, it first calls warn.
	CheckpointFor(ctx context.Context, id string, client *link.Client, name string, warn func(string)) (string, error)
	// Watch looks after a running box, until it no longer runs.
	Watch(ctx context.Context, id string, watching Watching) error
	// UseCallers is called first, with the way to find the environment that commands have handed over for a box.
	UseCallers(env func(id string) []string)
	// Revive starts the machine of a box that is meant to be running.
	Revive(ctx context.Context, id string) error
	// CleanUp waits for the box's create to end, and removes the box if it never finished.
	CleanUp(ctx context.Context, id string) error
}

// Options are what a relay is made from.
type Options struct {
	Store store.Store
	Boxes Boxes
	// Program is the agentbox that this relay runs as.
	Program Program
	// Callers holds the environments that an earlier relay was handed, by box id.
	Callers map[string][]string
	// Remember is told each change to them. A nil environment forgets the box.
	Remember func(id string, env []string)
	// Logins holds, for each provider, the names of the variables that lead to the user's account there.
	Logins [][]string
	// Alongside, if set, runs for as long as the relay does. env is nil for a box until a command has handed one over
	// with which its agent can run.
	Alongside func(ctx context.Context, env func(id string) []string)
}

// Program is a build of agentbox on disk.
type Program struct {
	Path     string    `json:"path"`
	Modified time.Time `json:"modified"`
}

// Handover is how Serve ends when a newer program has called, which should run the next relay.
type Handover struct {
	Program Program
}

func (h *Handover) Error() string { return "handing over to " + h.Program.Path }

const minCleanUpWait, maxCleanUpWait = 5 * time.Second, 30 * time.Minute

var errStopped = errors.New("stopped")

type relay struct {
	Options
	callers     *callers
	accounts    *accounts
	meters      meters
	previews    *previews
	checkpoints pace
	watches     watches
	approvals   *approvals
	started     time.Time
	// background runs work that lasts until it is done or the relay ends.
	background func(func(context.Context))
	stop       context.CancelCauseFunc

	mu      sync.Mutex
	tethers map[string]*tether
}

// Serve runs a relay on listener until ctx ends, the user stops it, or it hands over.
func Serve(ctx context.Context, listener net.Listener, options Options) error {
	var running sync.WaitGroup
	defer running.Wait()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	callers, accounts := restoreCallers(options)
	r := &relay{
		Options:    options,
		callers:    callers,
		accounts:   accounts,
		approvals:  newApprovals(),
		started:    time.Now(),
		background: func(work func(context.Context)) { running.Go(func() { work(ctx) }) },
		stop:       stop,
		tethers:    map[string]*tether{},
	}
	r.Boxes.UseCallers(r.accounts.env)
	r.resume()
	r.previews = resumePreviews(r)
	if r.Alongside != nil {
		r.background(func(ctx context.Context) { r.Alongside(ctx, r.accounts.workerEnv) })
	}

	err := serveHTTP(ctx, listener, r.controlRoutes())
	if handover, ok := errors.AsType[*Handover](context.Cause(ctx)); ok {
		return handover
	}
	return err
}

// resume takes up the boxes that were running, or being made, when the last relay ended.
func (r *relay) resume() {
	boxes, err := r.Store.List()
	if err != nil {
		slog.Warn("read the boxes", "error", err)
	}
	for _, box := range boxes {
		switch box.State {
		case provider.Running:
			r.tether(box.ID)
			r.watch(box.ID)
		case store.Creating:
			r.reap(box.ID)
		}
	}
}

// reap keeps trying, since what is left of the box may be billing.
func (r *relay) reap(id string) {
	r.background(func(ctx context.Context) {
		for wait := minCleanUpWait; ctx.Err() == nil; wait = min(2*wait, maxCleanUpWait) {
			err := r.Boxes.CleanUp(ctx, id)
			if err == nil || ctx.Err() != nil {
				return
			}
			slog.Warn("remove an unfinished box", "box", id, "error", err)
			select {
			case <-time.After(wait):
			case <-ctx.Done():
			}
		}
	})
}

// serveHTTP serves until ctx ends, which is no error, and then closes the listener.
func serveHTTP(ctx context.Context, listener net.Listener, handler http.Handler) error {
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 30 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ErrorLog:          slog.NewLogLogger(slog.Default().Handler(), slog.LevelDebug),
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); ctx.Err() == nil {
		return err
	}
	return nil
}
