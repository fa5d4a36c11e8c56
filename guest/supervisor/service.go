package supervisor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"agentbox/internal/guestapi"
	"agentbox/internal/wait"
	"agentbox/schema"
)

const (
	// minUptime is how long a service with no probe must last to count as running.
	minUptime = 500 * time.Millisecond
	// backoffResetTime is how long a service must have been up for its backoff to reset.
	backoffResetTime = 10 * time.Second
	minDelay         = 50 * time.Millisecond
	// maxFailures is how many failures in a row make Wait give up. The service is still restarted.
	maxFailures = 3
)

// notReadyError is a probe that did not pass in time.
type notReadyError struct{ error }

func (r *run) runService(ctx context.Context) {
	service := r.spec.service
	var delay time.Duration
	for failures := 1; ; failures++ {
		r.setState(guestapi.Starting, "")
		uptime, err := r.serve(ctx)
		if ctx.Err() != nil {
			r.log.note("stopped")
			return
		}
		reason := "exited with code 0, though a service has to stay in the foreground"
		if err != nil {
			reason = err.Error()
		}
		r.log.note("%s", reason)
		switch {
		case err == nil && service.Restart != "always":
			r.fail(failure{state: guestapi.Stopped, detail: reason})
			return
		case service.Restart == "never" || errors.Is(err, errNoEngine):
			r.fail(failure{state: guestapi.Crashed, detail: reason, err: err})
			return
		case uptime >= backoffResetTime:
			failures = 1
			delay = 0
		}

		delay = nextDelay(service.Backoff, delay)
		reason += fmt.Sprintf("; restarts in %s", delay.Round(time.Millisecond))
		_, late := errors.AsType[notReadyError](err)
		r.fail(failure{state: guestapi.Backoff, detail: reason, err: err, mayRecover: !late && failures < maxFailures})
		if wait.Sleep(ctx, delay) != nil {
			return
		}
		r.update(func(u *unit) { u.restarts++ })
	}
}

// nextDelay returns the delay before the next restart. last is 0 before the first.
func nextDelay(backoff schema.Backoff, last time.Duration) time.Duration {
	next := float64(last) * backoff.Factor
	if last == 0 {
		next = float64(milliseconds(backoff.InitialMs))
	}
	return max(time.Duration(min(next, float64(milliseconds(backoff.MaxMs)))), minDelay)
}

// serve runs the service once, and leaves none of its processes behind.
func (r *run) serve(ctx context.Context) (uptime time.Duration, err error) {
	command := r.spec.Command
	if r.spec.service.Image != nil {
		if command, err = r.prepareContainer(ctx); err != nil {
			return 0, err
		}
		defer r.stopContainer()
	}
	probe, err := newProbe(r.spec.service)
	if err != nil {
		return 0, err
	}
	p, err := r.start(ctx, command, probe.output)
	if err != nil {
		return 0, err
	}
	defer r.stop(p)

	if err := r.awaitReady(p.alive, probe); err == nil {
		since := time.Now()
		<-p.alive.Done()
		uptime = time.Since(since)
	} else if p.alive.Err() == nil {
		return 0, err
	}
	if ctx.Err() != nil {
		return uptime, ctx.Err()
	}
	return uptime, p.result
}

// awaitReady marks the unit as up once its probe passes. It fails if ctx ends, or if the probe times out and on_timeout
// says to kill.
func (r *run) awaitReady(ctx context.Context, probe *probe) error {
	if probe.Probe == nil {
		if err := wait.Sleep(ctx, minUptime); err != nil {
			return err
		}
		r.setState(guestapi.Running, "")
		return nil
	}

	r.setState(guestapi.Starting, "waiting for "+probe.description())
	_ = wait.Sleep(ctx, milliseconds(probe.InitialDelayMs)) // If ctx has ended, the probe fails.
	timeout := milliseconds(probe.TimeoutMs)
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := probe.await(limited)
	if err != nil && ctx.Err() == nil {
		err = notReadyError{error: fmt.Errorf("waited %s for %s: %w", timeout, probe.description(), err)}
		if probe.OnTimeout == "mark_unhealthy" {
			r.log.note("unhealthy: %v", err)
			r.fail(failure{state: guestapi.Unhealthy, detail: err.Error()})
			err = probe.await(ctx)
		}
	}
	if err == nil {
		r.log.note("ready")
		r.setState(guestapi.Ready, "")
	}
	return err
}
