package store

import (
	"os"
	"sync"
)

// Follow returns a function that reads one box's record, and caches it until the file changes.
// Callers share the cached record, and must not change it.
func (s Store) Follow(id string) func() (Box, error) {
	var (
		mu   sync.Mutex
		seen os.FileInfo
		box  Box
	)
	return func() (Box, error) {
		mu.Lock()
		defer mu.Unlock()
		now, err := os.Stat(s.boxFile(id))
		sameFile := err == nil && seen != nil && os.SameFile(now, seen)
		if sameFile && now.Size() == seen.Size() && now.ModTime().Equal(seen.ModTime()) {
			return box, nil
		}
		// If Stat failed, Get fails too, with a clearer error.
		fresh, err := s.Get(id)
		if err == nil {
			box = fresh
			seen = now
		}
		return fresh, err
	}
}
