package supervisor

import (
	"context"
	"slices"
	"strings"

	"agentbox/internal/guestapi"
)

// trigger is why a run started.
type trigger int

const (
	atBoot trigger = iota
	onReload
	onRequest
	forced
)

// run is one goroutine that takes a unit from pending to its final state. Once cancelled, it no longer updates the unit.
type run struct {
	s      *Supervisor
	unit   *unit
	spec   spec
	log    *logFile
	cancel context.CancelFunc
	// ended is guarded by the supervisor's lock.
	ended bool
}

// launch cancels a unit's run, and starts a new one. The caller holds the lock.
func (s *Supervisor) launch(u *unit, why trigger) {
	s.cancelRun(u)
	ctx, cancel := context.WithCancel(context.Background())
	r := &run{s: s, unit: u, spec: u.spec, log: u.log, cancel: cancel}
	u.run = r
	u.restarts = 0
	u.setState(guestapi.Pending, "")
	s.changed.Send()
	s.runs.Go(func() {
		defer r.end()
		if r.awaitNeeds(ctx) != nil {
			return
		}
		if r.spec.task != nil {
			r.runTask(ctx, why)
		} else {
			r.runService(ctx)
		}
	})
}

// stopUnit cancels a unit's run, and starts no new one. The caller holds the lock.
func (s *Supervisor) stopUnit(u *unit, reason string) {
	s.cancelRun(u)
	u.setState(guestapi.Stopped, reason)
	s.changed.Send()
}

func (s *Supervisor) cancelRun(u *unit) {
	if u.run != nil && !u.run.ended {
		u.run.cancel()
		s.stopping[u.run] = true
	}
	u.run = nil
	u.pid = 0
}

func (r *run) end() {
	r.cancel()
	r.s.mu.Lock()
	defer r.s.mu.Unlock()
	r.ended = true
	delete(r.s.stopping, r)
	r.s.changed.Send()
}

// awaitNeeds waits until the unit's needs are up and every cancelled run has ended, since any of those may hold its port.
func (r *run) awaitNeeds(ctx context.Context) error {
	return r.s.await(ctx, func() bool {
		if r.unit.run != r {
			return false
		}
		missing := slices.DeleteFunc(slices.Clone(r.spec.Needs), func(name string) bool { return r.s.units[name].isUp() })
		if len(missing) > 0 {
			r.unit.setState(guestapi.Waiting, "needs "+strings.Join(missing, ", "))
		}
		return len(missing) == 0 && len(r.s.stopping) == 0
	})
}

func (r *run) update(change func(*unit)) {
	r.s.mu.Lock()
	defer r.s.mu.Unlock()
	if r.unit.run == r {
		change(r.unit)
		r.s.changed.Send()
	}
}

func (r *run) setState(state, detail string) {
	r.update(func(u *unit) { u.setState(state, detail) })
}

// failure is why a unit is not up.
type failure struct {
	state, detail string
	// err is what its command returned.
	err error
	// mayRecover keeps Wait waiting.
	mayRecover bool
}

// fail sets the state of a unit that is not up.
func (r *run) fail(f failure) {
	cause := r.log.causeOf(f.err)
	r.update(func(u *unit) {
		u.setState(f.state, f.detail)
		u.cause = cause
		u.gaveUp = !f.mayRecover
	})
}
