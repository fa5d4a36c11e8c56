package supervisor

import (
	"context"
	"slices"
	"strings"

	"agentbox/internal/guestapi"
)

// occasion is why a run began.
type occasion int

const (
	booted occasion = iota
	reloaded
	ordered
	forced
)

// run takes a unit from pending to its end. Once retired, it no longer speaks for the unit.
type run struct {
	s      *Supervisor
	unit   *unit
	spec   spec
	log    *logFile
	cancel context.CancelFunc
	// ended is guarded by the supervisor's lock.
	ended bool
}

// launch gives a unit a new run. The caller holds the lock.
func (s *Supervisor) launch(u *unit, why occasion) {
	s.retire(u)
	ctx, cancel := context.WithCancel(context.Background())
	r := &run{s: s, unit: u, spec: u.spec, log: u.log, cancel: cancel}
	u.run = r
	u.restarts = 0
	u.enter(guestapi.Pending, "")
	s.changed.send()
	s.runs.Go(func() {
		defer r.end()
		if r.awaitTurn(ctx) != nil {
			return
		}
		if r.spec.task != nil {
			r.runTask(ctx, why)
		} else {
			r.runService(ctx)
		}
	})
}

// halt leaves a unit with no run. The caller holds the lock.
func (s *Supervisor) halt(u *unit, reason string) {
	s.retire(u)
	u.enter(guestapi.Stopped, reason)
	s.changed.send()
}

func (s *Supervisor) retire(u *unit) {
	if u.run != nil && !u.run.ended {
		u.run.cancel()
		s.retiring[u.run] = true
	}
	u.run = nil
	u.pid = 0
}

func (r *run) end() {
	r.cancel()
	r.s.mu.Lock()
	defer r.s.mu.Unlock()
	r.ended = true
	delete(r.s.retiring, r)
	r.s.changed.send()
}

// awaitTurn waits for the unit's needs, and for every retired run: one of another name may hold the same port.
func (r *run) awaitTurn(ctx context.Context) error {
	return r.s.await(ctx, func() bool {
		if r.unit.run != r {
			return false
		}
		lacking := slices.DeleteFunc(slices.Clone(r.spec.Needs), func(name string) bool { return r.s.units[name].up() })
		if len(lacking) > 0 {
			r.unit.enter(guestapi.Waiting, "needs "+strings.Join(lacking, ", "))
		}
		return len(lacking) == 0 && len(r.s.retiring) == 0
	})
}

func (r *run) update(change func(*unit)) {
	r.s.mu.Lock()
	defer r.s.mu.Unlock()
	if r.unit.run == r {
		change(r.unit)
		r.s.changed.send()
	}
}

func (r *run) enter(state, detail string) {
	r.update(func(u *unit) { u.enter(state, detail) })
}

// fail enters a state that ends a Wait.
func (r *run) fail(state, detail string) {
	r.update(func(u *unit) {
		u.enter(state, detail)
		u.hopeless = true
	})
}
