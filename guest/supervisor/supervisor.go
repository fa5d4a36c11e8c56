// Package supervisor runs the tasks and services of agentbox.yaml.
//
// Each unit has at most one run, a goroutine that takes it through its states. Runs wait for each other on one
// broadcast, so the supervisor uses no CPU while nothing changes.
package supervisor

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"agentbox/internal/guestapi"
	"agentbox/internal/wait"
	"agentbox/schema"
)

// UnitVariable names the unit in the environment of its processes.
const UnitVariable = "AGENTBOX_UNIT"

// closeGrace is less than the three seconds that providers give a box to stop.
const closeGrace = 2 * time.Second

var errClosed = errors.New("the box is shutting down")

// Config holds the supervisor's folders.
type Config struct {
	Workspace string
	LogDir    string
	// MarkerDir holds a file, named as the task, for each run_once task that has succeeded.
	MarkerDir string
	// BootDir is empty when the box starts. Its markers tell an upgraded guest which tasks have run since boot.
	BootDir string
}

// Supervisor is safe for concurrent use.
type Supervisor struct {
	config Config
	runs   sync.WaitGroup
	// closeTimeout ends closeGrace after Close is called. Processes that are still running are then killed.
	closeTimeout context.Context
	expire       context.CancelFunc

	mu      sync.Mutex
	units   map[string]*unit
	logs    map[string]*logFile
	changed wait.Broadcast
	// stopping are the runs that have been cancelled, and have not ended yet.
	stopping map[*run]bool
	applied  bool
	closed   bool
	// suspended is set between Suspend and its resume.
	suspended bool
}

// New makes a supervisor with no units.
func New(config Config) *Supervisor {
	s := &Supervisor{config: config, units: map[string]*unit{}, logs: map[string]*logFile{}, stopping: map[*run]bool{}}
	s.closeTimeout, s.expire = context.WithCancel(context.Background())
	return s
}

// Apply adds, restarts and removes units to match a valid file, without waiting for them. An unchanged unit is left
// alone, unless it has failed.
func (s *Supervisor) Apply(file *schema.File) (report guestapi.Reloaded, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.checkCanStart(); err != nil {
		return report, err
	}
	specs := specsOf(file)
	for _, name := range slices.Sorted(maps.Keys(s.units)) {
		if _, kept := specs[name]; !kept {
			s.cancelRun(s.units[name])
			delete(s.units, name)
			report.Removed = append(report.Removed, name)
		}
	}
	why := onReload
	if !s.applied {
		why = atBoot
		s.applied = true
	}
	for _, name := range slices.Sorted(maps.Keys(specs)) {
		u := s.units[name]
		spec := specs[name]
		wanted := spec.autostart()
		switch {
		case u == nil:
			u = &unit{name: name, log: s.logOf(name)}
			s.units[name] = u
			report.Added = append(report.Added, name)
		case !u.spec.sameProcess(spec):
			// A service that was started by hand is restarted with its new settings.
			wanted = wanted || u.run != nil && !u.spec.autostart()
			report.Changed = append(report.Changed, name)
		case u.failing():
			wanted = true
			report.Retried = append(report.Retried, name)
		default:
			if u.spec.port() != spec.port() {
				report.Changed = append(report.Changed, name)
			}
			u.spec = spec
			continue
		}
		u.spec = spec
		if wanted {
			s.launch(u, why)
		} else {
			s.stopUnit(u, "autostart is off")
		}
	}
	s.changed.Send()
	return report, nil
}

// Matches reports whether the units are the same as those in the file.
func (s *Supervisor) Matches(file *schema.File) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.EqualFunc(s.units, specsOf(file), func(u *unit, spec spec) bool {
		return u.spec.sameProcess(spec) && u.spec.port() == spec.port()
	})
}

// Units lists the tasks, then the services, each by name.
func (s *Supervisor) Units() []guestapi.Unit {
	s.mu.Lock()
	defer s.mu.Unlock()
	units := make([]guestapi.Unit, 0, len(s.units))
	for _, u := range s.sorted() {
		units = append(units, guestapi.Unit{
			Name: u.name, Kind: u.spec.kind(), State: u.state, Port: u.spec.port(),
			PID: u.pid, Restarts: u.restarts, Detail: u.detailWithCause(), Since: u.since,
		})
	}
	return units
}

func (s *Supervisor) sorted() []*unit {
	return slices.SortedFunc(maps.Values(s.units), func(a, b *unit) int {
		return cmp.Or(cmp.Compare(b.spec.kind(), a.spec.kind()), cmp.Compare(a.name, b.name))
	})
}

// Close stops every unit, and returns when their processes are gone.
func (s *Supervisor) Close() {
	s.mu.Lock()
	s.closed = true
	for _, u := range s.units {
		s.stopUnit(u, errClosed.Error())
	}
	s.mu.Unlock()
	defer time.AfterFunc(closeGrace, s.expire).Stop()
	s.runs.Wait()
}

// await blocks until condition is true. It calls condition with the lock held.
func (s *Supervisor) await(ctx context.Context, condition func() bool) error {
	for {
		s.mu.Lock()
		done := condition()
		changed := s.changed.Next()
		s.mu.Unlock()
		if done {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func milliseconds(n int) time.Duration { return time.Duration(n) * time.Millisecond }
