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

// excerptLines is how much of a unit's log comes with a report on it.
const excerptLines = 15

var errLate = errors.New("time ran out")

// Wait returns once the named units, or all that are meant to run, are up. It fails as soon as one of
// them cannot come up unaided. If the timeout comes first, late describes those that are not up.
func (s *Supervisor) Wait(ctx context.Context, request guestapi.WaitRequest) (late string, err error) {
	if request.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, time.Duration(request.Timeout), errLate)
		defer cancel()
	}
	var stuck, coming []unit
	ended := s.await(ctx, func() bool {
		stuck, coming, err = s.outstanding(request.Units)
		return err != nil || len(stuck) > 0 || len(coming) == 0
	})
	switch {
	case errors.Is(ended, errLate):
		return fmt.Sprintf("not ready after %s\n%s", &request.Timeout, describe(coming)), nil
	case len(stuck) > 0:
		return "", errors.New(describe(stuck))
	}
	return "", errors.Join(ended, err)
}

// outstanding copies the units that stand between the named ones and being up. The caller holds the lock.
func (s *Supervisor) outstanding(names []string) (stuck, coming []unit, err error) {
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
		case seen[u.name] || u.up():
		case u.hopeless || u.run == nil:
			stuck = append(stuck, *u)
		default:
			coming = append(coming, *u)
			if u.state == guestapi.Pending || u.state == guestapi.Waiting {
				queue = append(queue, u.spec.Needs...)
			}
		}
		seen[u.name] = true
	}
	return stuck, coming, nil
}

// describe says of each unit what state it is in, what it last wrote, and what to do about it.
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
	if slices.ContainsFunc(units, func(u unit) bool { return u.hopeless }) {
		lines = append(lines, "Once that is mended, `agentbox-ctl reload` in the box tries again")
	}
	return strings.Join(lines, "\n")
}
