package supervisor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"agentbox/internal/guestapi"
)

// excerptLines is how many lines of a unit's log an error quotes.
const excerptLines = 15

var errTimeout = errors.New("time ran out")

// Wait returns once the named units, or all that are meant to run, are up. It fails as soon as one of them has failed
// or is stopped. If the timeout comes first, late describes those that are not up.
func (s *Supervisor) Wait(ctx context.Context, request guestapi.WaitRequest) (late string, err error) {
	if request.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, time.Duration(request.Timeout), errTimeout)
		defer cancel()
	}
	var stuck, pending []unit
	ended := s.await(ctx, func() bool {
		stuck, pending, err = s.notUp(request.Units)
		return err != nil || len(stuck) > 0 || len(pending) == 0
	})
	switch {
	case errors.Is(ended, errTimeout):
		return fmt.Sprintf("not ready after %s\n%s", &request.Timeout, describe(pending)), nil
	case len(stuck) > 0:
		return "", errors.New(describe(stuck))
	}
	return "", errors.Join(ended, err)
}

// notUp returns copies of the named units and their needs that are not up yet. The caller holds the lock.
func (s *Supervisor) notUp(names []string) (stuck, pending []unit, err error) {
	if s.closed {
		return nil, nil, errClosed
	}
	queue := slices.Clone(names)
	for _, u := range s.sorted() {
		if len(names) == 0 && u.run != nil {
			queue = append(queue, u.name)
		}
	}
	for seen := map[string]bool{}; len(queue) > 0; queue = queue[1:] {
		u, err := s.find(queue[0])
		if err != nil {
			return nil, nil, err
		}
		switch {
		case seen[u.name] || u.isUp():
		case u.gaveUp || u.run == nil:
			stuck = append(stuck, *u)
		default:
			pending = append(pending, *u)
			if u.state == guestapi.Pending || u.state == guestapi.Waiting {
				queue = append(queue, u.spec.Needs...)
			}
		}
		seen[u.name] = true
	}
	return stuck, pending, nil
}

// describe gives each unit's state, the end of its log, and what to do next.
func describe(units []unit) string {
	var lines []string
	for _, u := range units {
		verb := " is "
		switch u.state {
		case guestapi.Failed, guestapi.Crashed:
			verb = " "
		case guestapi.Backoff:
			verb = " is in "
		}
		lines = append(lines, strings.TrimSuffix(u.spec.kind()+" "+u.name+verb+u.state+": "+u.detail, ": "))
		switch {
		case u.run == nil:
			lines = append(lines, fmt.Sprintf("In the box, `agentbox-ctl start %s` starts it", u.name))
		case u.state != guestapi.Pending && u.state != guestapi.Waiting:
			lines = append(lines, u.log.excerpt(excerptLines)...)
		}
	}
	if slices.ContainsFunc(units, func(u unit) bool { return u.gaveUp }) {
		lines = append(lines, "Once that is fixed, `agentbox-ctl reload` in the box tries again")
	}
	return strings.Join(lines, "\n")
}
