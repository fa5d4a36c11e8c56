package guestapi

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"agentbox/internal/link"
)

// The operations of the supervisor, which the host and agentbox-ctl both call.
const (
	// Reload applies the changes in the workspace's agentbox.yaml, without waiting for the units.
	Reload link.Op[link.None, Reloaded] = "reload"
	// Units reports on the tasks and services.
	Units link.Op[link.None, Supervision] = "units"
	// Wait returns once the named units are done or ready, or fails as soon as one cannot be.
	// If time runs out first, its result describes those that are late.
	Wait link.Op[WaitRequest, string] = "wait"
	// ControlUnit performs a UnitAction.
	ControlUnit link.Op[UnitAction, link.None] = "steer"
	// Logs writes a unit's log to its stream.
	Logs link.Op[LogRequest, link.None] = "logs"
	// Measure reports what the box's processes use.
	Measure link.Op[link.None, Usage] = "measure"
)

// The kinds of unit.
const (
	Task    = "task"
	Service = "service"
)

// The states of a unit: first those of both kinds, then those of tasks, then those of services.
const (
	Pending = "pending"
	Waiting = "waiting"
	Running = "running"

	Done    = "done"
	Failed  = "failed"
	Skipped = "skipped"

	Starting  = "starting"
	Ready     = "ready"
	Unhealthy = "unhealthy"
	Crashed   = "crashed"
	Backoff   = "backoff"
	Stopped   = "stopped"
)

// Unit is the status of a task or a service. Its JSON keys are public, and must not change.
type Unit struct {
	Name  string `json:"name"`
	Kind  string `json:"kind"`
	State string `json:"state"`
	// Port is the exposed port, or 0.
	Port     int `json:"port"`
	PID      int `json:"pid"`
	Restarts int `json:"restarts"`
	// Detail gives the reason for the state: how the process ended, or what it waits for.
	Detail string    `json:"detail"`
	Since  time.Time `json:"since"`
}

// Table lays units out in rows, under a heading.
func Table(units []Unit) [][]string {
	number := func(n int) string {
		if n == 0 {
			return "-"
		}
		return fmt.Sprint(n)
	}
	rows := [][]string{{"NAME", "KIND", "STATE", "PID", "PORT", "RESTARTS", "DETAIL"}}
	for _, u := range units {
		rows = append(rows, []string{u.Name, u.Kind, u.State, number(u.PID), number(u.Port), number(u.Restarts), u.Detail})
	}
	return rows
}

// Supervision is the supervisor's status.
type Supervision struct {
	// Units are the tasks, then the services, each by name.
	Units []Unit `json:"units"`
	// Problem is set if agentbox.yaml is invalid, or has changed since the last reload.
	Problem string `json:"problem,omitempty"`
}

// WaitRequest names units, or with none means all that are meant to run.
type WaitRequest struct {
	Units []string `json:"units"`
	// Timeout is 0 for no limit.
	Timeout Timeout `json:"timeout"`
}

// Timeout is the value of a flag: a duration, or a bare number of milliseconds.
type Timeout time.Duration

// Set parses the flag.
func (t *Timeout) Set(value string) error {
	if strings.Trim(value, "0123456789") == "" {
		value += "ms"
	}
	d, err := time.ParseDuration(value)
	if err != nil || d < 0 {
		return errors.New("give a duration such as 90s or 5m, or 0 for no limit")
	}
	*t = Timeout(d)
	return nil
}

func (t *Timeout) String() string { return time.Duration(*t).String() }

// Type names the value in help.
func (*Timeout) Type() string { return "duration" }

// Reloaded names the units that a reload touched.
type Reloaded struct {
	Added   []string `json:"added,omitempty"`
	Changed []string `json:"changed,omitempty"`
	Removed []string `json:"removed,omitempty"`
	// Retried are unchanged units that had failed, and are started again.
	Retried []string `json:"retried,omitempty"`
}

func (r Reloaded) String() string {
	var lines []string
	labels := []string{"added", "changed", "removed", "retried"}
	for i, names := range [][]string{r.Added, r.Changed, r.Removed, r.Retried} {
		if len(names) > 0 {
			lines = append(lines, labels[i]+": "+strings.Join(names, ", "))
		}
	}
	return cmp.Or(strings.Join(lines, "\n"), "nothing changed")
}

// Action is what a UnitAction does to a unit.
type Action string

// Start, Stop and Restart are for services. RunTask runs a task again unless run_once skips it. ForceTask ignores run_once.
const (
	Start     Action = "start"
	Stop      Action = "stop"
	Restart   Action = "restart"
	RunTask   Action = "run-task"
	ForceTask Action = "force-task"
)

// UnitAction is an action on one unit. A Restart with no unit is for every service that is meant to run.
type UnitAction struct {
	Action Action `json:"action"`
	Unit   string `json:"unit"`
}

// LogRequest asks for the last Lines of a log, all of it if Lines is negative, and with Follow for what comes after.
// With no Unit it means the exposed service, the only service, or the only unit.
type LogRequest struct {
	Unit   string `json:"unit"`
	Lines  int    `json:"lines"`
	Follow bool   `json:"follow"`
}

// Usage is the total that a box's processes use. Its JSON keys are public, and must not change.
type Usage struct {
	// CPU is in percent of one core.
	CPU float64 `json:"cpu"`
	// Memory is in bytes.
	Memory    int64 `json:"memory"`
	Processes int   `json:"processes"`
}
