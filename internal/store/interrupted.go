package store

import "errors"

// Interrupted reports whether a box is being, or has been, paused, stopped or destroyed. That cuts off whatever was
// being done with the box, so a failure of such work is no fault.
func (s Store) Interrupted(id string) bool {
	box, err := s.Get(id)
	switch {
	case err != nil:
		return errors.Is(err, ErrNotFound)
	case box.State == Paused, box.State == Stopped, box.State == Saved:
		return true
	}
	return s.Locks.Held(id, Freeze)
}
