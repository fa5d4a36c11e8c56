package work

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"agentbox/internal/ondisk"
)

// scratch is a temporary folder for the objects of one Result. It is locked while in use, so an unlocked one was left
// by a killed command.
type scratch struct {
	parent, dir string
	lock        *flock.Flock
}

const scratchPattern = "look-*"

func newScratch(parent string) (*scratch, error) {
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return nil, err
	}
	removeAbandoned(parent)
	dir, err := os.MkdirTemp(parent, scratchPattern)
	if err != nil {
		return nil, err
	}
	s := &scratch{parent: parent, dir: dir, lock: flock.New(filepath.Join(dir, "lock"))}
	if err := s.lock.Lock(); err != nil {
		return nil, errors.Join(err, s.remove())
	}
	return s, nil
}

func (s *scratch) remove() error { return errors.Join(os.RemoveAll(s.dir), s.lock.Close()) }

func removeAbandoned(parent string) {
	entries, _ := os.ReadDir(parent) // The next call retries.
	for _, entry := range entries {
		isScratch, _ := filepath.Match(scratchPattern, entry.Name())
		// A folder that was made a moment ago may not be locked yet.
		if info, err := entry.Info(); !isScratch || err != nil || time.Since(info.ModTime()) < 5*time.Second {
			continue
		}
		dir := filepath.Join(parent, entry.Name())
		lock := flock.New(filepath.Join(dir, "lock"))
		if free, _ := lock.TryLock(); free {
			ondisk.Discard(dir)
		}
		_ = lock.Close()
	}
}
