package store

import (
	"os"
	"sync"
)

// Follow returns a Get of one box that costs a stat while the record stays the same.
// Its results share memory, so they are only to be read.
func (s Store) Follow(id string) func() (Box, error) {
	var (
		mu   sync.Mutex
		seen os.FileInfo
		box  Box
	)
	return func() (Box, error) {
		mu.Lock()
		defer mu.Unlock()
		now, err := os.Stat(s.file(id))
		if err == nil && seen != nil && os.SameFile(now, seen) && now.Size() == seen.Size() && now.ModTime().Equal(seen.ModTime()) {
			return box, nil
		}
		// Get has the better words for a file that could not be examined.
		fresh, err := s.Get(id)
		if err == nil {
			box = fresh
			seen = now
		}
		return fresh, err
	}
}
