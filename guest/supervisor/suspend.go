package supervisor

import "errors"

var errSuspended = errors.New("the box is being destroyed")

// Suspend tells every unit that is still at work to stop, and starts none until resume is called.
// It does not wait for their processes. Resume starts the same units again.
func (s *Supervisor) Suspend() (resume func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var halted []*unit
	for _, u := range s.units {
		if u.run != nil && !u.run.ended {
			s.halt(u, errSuspended.Error())
			halted = append(halted, u)
		}
	}
	s.suspended = true
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.suspended = false
		if s.closed {
			return
		}
		for _, u := range halted {
			s.launch(u, ordered)
		}
	}
}

// refusal says why no unit may start now, if none may. The caller holds the lock.
func (s *Supervisor) refusal() error {
	switch {
	case s.closed:
		return errClosed
	case s.suspended:
		return errSuspended
	}
	return nil
}
