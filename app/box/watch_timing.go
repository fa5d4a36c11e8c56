package box

import (
	"slices"
	"time"

	"agentbox/internal/agent"
	"agentbox/internal/store"
	"agentbox/provider"
	"agentbox/schema"
)

// The decisions of Watch. Each is a function of values and of the time.

const (
	// maxCheckInterval bounds how long a changed setting, or the host's sleep, goes unnoticed.
	maxCheckInterval = 5 * time.Minute
	// leaseAhead is how long a machine keeps running, and billing, after the host has gone away.
	leaseAhead = time.Hour
	// maxMargin is the time before a deadline that is reserved for a backup.
	maxMargin = 2 * time.Minute
	// maxLateness distinguishes a deadline that the relay has just missed from one that passed while the host slept.
	maxLateness = 2 * time.Minute

	// A machine that is evicted more than maxEvictions times within evictionWindow is left stopped.
	maxEvictions   = 5
	evictionWindow = 15 * time.Minute
)

// observation is what one check has found out about a running box.
type observation struct {
	// ended is set if the guest does not answer, and the provider says that the machine does not run.
	ended bool
	// idle is zero if the guest does not answer. idleLimit is zero if the box is never suspended.
	idle      time.Duration
	idleLimit time.Duration
	// untilRenewal is the time until the session must be renewed, if deadlineKnown.
	untilRenewal  time.Duration
	deadlineKnown bool
}

// watchStep is what Watch does next.
type watchStep int

const (
	stepWait watchStep = iota
	stepRecover
	stepSuspend
	stepRenew
)

// next returns what is due, and for stepWait the time until something can be.
func (o observation) next() (watchStep, time.Duration) {
	switch {
	case o.ended:
		return stepRecover, 0
	case o.idleLimit > 0 && o.idle >= o.idleLimit:
		return stepSuspend, 0
	case o.deadlineKnown && o.untilRenewal <= 0:
		return stepRenew, 0
	case o.idleLimit > 0:
		return stepWait, min(o.untilRenewal, o.idleLimit-o.idle)
	}
	return stepWait, o.untilRenewal
}

// suspendsWhenIdle is true where that saves money, and for a task on the user's own machines, of which there may be many.
func suspendsWhenIdle(box store.Box, traits provider.Traits) bool {
	return traits.RestSaves || box.Task != nil && !traits.Rented
}

// idleLimitFor returns how long a box may be idle before it is suspended, or zero for no limit.
func idleLimitFor(box store.Box, traits provider.Traits, settings schema.Settings) time.Duration {
	if !settings.AutoPause || !suspendsWhenIdle(box, traits) {
		return 0
	}
	return time.Duration(settings.IdleMinutes * float64(time.Minute))
}

// worksWithoutHost reports whether an agent calls its model itself, and so can go on while the host is away.
func worksWithoutHost(last *store.Agent) bool {
	if last == nil {
		return false
	}
	_, err := agent.Find(last.Name)
	isCustom := err != nil
	return last.DirectModel || isCustom
}

// autoStopAfter returns how long a machine may bill once the host has gone away, or zero for no limit.
func autoStopAfter(last *store.Agent, idleLimit time.Duration) time.Duration {
	if idleLimit == 0 || worksWithoutHost(last) {
		return 0
	}
	return max(provider.DefaultAutoStop, idleLimit)
}

// lease tracks the period for which a machine is rented, until its vendor stops it at a deadline.
type lease struct {
	deadline time.Time
	// length is the time that was left when this deadline was first seen.
	length time.Duration
	// earlierIdle is the idle time of earlier leases, which a new guest does not know.
	earlierIdle time.Duration
}

// margin is how long before the deadline the session is renewed: a third of a short session.
func (l *lease) margin() time.Duration { return min(maxMargin, l.length/3) }

// update notes the deadline in force, and returns the time until it should be extended or the session renewed.
func (l *lease) update(deadline, now time.Time) time.Duration {
	// Without its monotonic reading, a time counts the hours for which the host slept.
	deadline = deadline.Round(0)
	if deadline.Sub(l.deadline).Abs() > time.Second {
		l.length = deadline.Sub(now)
	}
	l.deadline = deadline
	return min(maxCheckInterval, deadline.Sub(now)-l.margin())
}

// justExpired reports whether the deadline is about now. The vendor's clock may be a little ahead of the host's.
func (l *lease) justExpired(now time.Time) bool {
	late := now.Sub(l.deadline)
	return late <= maxLateness && late >= -l.margin()
}

// endSession adds a session's idle time to that of the earlier ones, and reports whether the sum has reached the limit.
// The sum starts again if the box was active in the second half of the session.
func (l *lease) endSession(idle, limit time.Duration) (suspend bool) {
	if idle < l.length/2 {
		l.earlierIdle = 0
	}
	if limit > 0 && l.earlierIdle+idle >= limit {
		return true
	}
	l.earlierIdle += idle
	return false
}

// evictions are the times of a machine's recent evictions.
type evictions []time.Time

// add notes an eviction, and reports whether there have been too many to start the machine again.
func (e *evictions) add(now time.Time) (tooMany bool) {
	*e = slices.DeleteFunc(*e, func(at time.Time) bool { return now.Sub(at) > evictionWindow })
	*e = append(*e, now)
	return len(*e) > maxEvictions
}
