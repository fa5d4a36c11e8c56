package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/gofrs/flock"
)

// Activity is something that only one process at a time does to a box.
type Activity string

const (
	// Lifecycle covers creating, starting, stopping and destroying.
	Lifecycle Activity = "lifecycle"
	// Restart covers the time for which a running box is down, until it and its agent are back.
	Restart Activity = "restart"
	// Landing covers changes to the box's refs on the host.
	Landing Activity = "landing"
	// Work covers delivering what is in its outbox, and running its loop.
	Work Activity = "work"
)

const lockRetry = 5 * time.Millisecond

// Lock waits until no other process is doing activity to the box. The lock ends with the process.
func (s Store) Lock(ctx context.Context, id string, activity Activity) (unlock func(), err error) {
	if _, err := s.Scratch(id); err != nil {
		return nil, err
	}
	return lock(ctx, s.lockPath(id, activity))
}

// Hold is Lock for a box on record, which it returns as it is once the lock is held. One that has gone is ErrNotFound.
func (s Store) Hold(ctx context.Context, id string, activity Activity) (box Box, unlock func(), err error) {
	unlock, lockErr := s.Lock(ctx, id, activity)
	if box, err = s.Get(id); errors.Is(err, ErrNotFound) {
		// Locking has made the box's folder again. Whoever leaves last empties it.
		_ = os.Remove(s.lockPath(id, activity))
		_ = os.Remove(s.Path("work", id))
	}
	if err != nil && lockErr == nil {
		unlock()
	}
	return box, unlock, cmp.Or(err, lockErr)
}

func (s Store) lockPath(id string, activity Activity) string {
	return s.Path("work", id, string(activity)+".lock")
}

// LockFile is Lock for a lock that a child process is to inherit. It lasts until both have closed the file.
// It waits only as long as a look at the lock takes, and then returns no file.
func (s Store) LockFile(id string, activity Activity) (*os.File, error) {
	file, err := os.OpenFile(s.lockPath(id, activity), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	for range 20 {
		if err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err == nil {
			return file, nil
		}
		time.Sleep(lockRetry)
	}
	return nil, file.Close()
}

// Busy reports whether some process is doing activity to the box.
func (s Store) Busy(id string, activity Activity) bool {
	file := flock.New(s.lockPath(id, activity))
	defer file.Close()
	free, err := file.TryRLock() // Two who look at once must not see each other.
	return err == nil && !free
}

// Await waits until no process is doing activity to the box.
func (s Store) Await(ctx context.Context, id string, activity Activity) error {
	for s.Busy(id, activity) {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(20 * lockRetry):
		}
	}
	return nil
}

// locked runs f while no other process changes a record.
func (s Store) locked(ctx context.Context, f func() error) error {
	if _, err := s.Dir(); err != nil {
		return err
	}
	unlock, err := lock(ctx, s.Path("state.lock"))
	if err != nil {
		return err
	}
	defer unlock()
	return f()
}

func lock(ctx context.Context, path string) (unlock func(), err error) {
	file := flock.New(path)
	if _, err := file.TryLockContext(ctx, lockRetry); err != nil {
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	return func() { _ = file.Close() }, nil
}
