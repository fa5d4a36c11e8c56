package supervisor

import "errors"

var errSuspended = errors.New("the box is being destroyed")

// Suspend cancels every running unit without waiting for its processes, and lets none start. Calling resume starts the
// same units again.
func (s *Supervisor) Suspend() (resume func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var halted []*unit
	for _, u := range s.units {
		if u.run != nil && !u.run.ended {
			s.stopUnit(u, errSuspended.Error())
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
			s.launch(u, onRequest)
		}
	}
}

// checkCanStart fails while the supervisor is closed or suspended. The caller holds the lock.
func (s *Supervisor) checkCanStart() error {
	switch {
	case s.closed:
		return errClosed
	case s.suspended:
		return errSuspended
	}
	return nil
}
