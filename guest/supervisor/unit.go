package supervisor

import (
	"reflect"
	"time"

	"agentbox/internal/guestapi"
	"agentbox/schema"
)

// spec is a unit as the file describes it. One of task and service is set.
type spec struct {
	schema.Unit
	task    *schema.Task
	service *schema.Service
}

func specsOf(file *schema.File) map[string]spec {
	specs := map[string]spec{}
	for name, task := range file.Tasks {
		specs[name] = spec{Unit: task.Unit, task: &task}
	}
	for name, service := range file.Services {
		specs[name] = spec{Unit: service.Unit, service: &service}
	}
	return specs
}

func (s spec) kind() string {
	if s.task != nil {
		return guestapi.Task
	}
	return guestapi.Service
}

func (s spec) autostart() bool { return s.task != nil || s.service.Autostart }

func (s spec) port() int {
	if s.service == nil || s.service.Expose == nil {
		return 0
	}
	return s.service.Expose.Port
}

// sameProcess compares every setting but expose, which can change without a restart.
func (s spec) sameProcess(other spec) bool {
	if s.service == nil || other.service == nil {
		return reflect.DeepEqual(s.task, other.task)
	}
	a := *s.service
	b := *other.service
	a.Expose = nil
	b.Expose = nil
	return reflect.DeepEqual(a, b)
}

// unit is a task or a service. The supervisor's lock guards it.
type unit struct {
	name string
	spec spec
	log  *logFile
	// run is nil for a service that is not meant to run. It stays after its goroutine has ended.
	run *run

	state, detail string
	// cause is the last line of output of a command that has failed.
	cause         string
	since         time.Time
	pid, restarts int
	// gaveUp is set when the unit is not expected to come up without a fix. Wait then fails.
	gaveUp bool
}

func (u *unit) setState(state, detail string) {
	if state != u.state {
		u.since = time.Now()
	}
	u.state = state
	u.detail = detail
	u.cause = ""
	u.gaveUp = false
}

// detailWithCause is for a listing, which has no room for an excerpt of the log.
func (u *unit) detailWithCause() string {
	if u.cause == "" {
		return u.detail
	}
	return u.detail + "; last output: " + u.cause
}

// isUp reports whether the unit satisfies needs and Wait.
func (u *unit) isUp() bool {
	switch u.state {
	case guestapi.Done, guestapi.Skipped, guestapi.Ready:
		return true
	}
	return u.state == guestapi.Running && u.spec.service != nil
}

func (u *unit) failing() bool { return u.gaveUp || u.state == guestapi.Backoff }
