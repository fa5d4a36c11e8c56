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
