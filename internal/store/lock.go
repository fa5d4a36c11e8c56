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

	"agentbox/internal/trace"
	"agentbox/internal/wait"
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
	// Freeze covers the time for which a destroy has ended the box's processes. It is taken under Lifecycle.
	Freeze Activity = "freeze"
)

const lockRetry = 5 * time.Millisecond

// Locks are the locks of each box. Workers of earlier releases take them too, so their files and order must stay.
type Locks struct{ folder }

// Acquire waits until no other process is doing activity to the box. The lock ends with the process.
func (s Locks) Acquire(ctx context.Context, id string, activity Activity) (unlock func(), err error) {
	if _, err := s.Scratch(id); err != nil {
		return nil, err
	}
	step := trace.Begin("lock: %s of box %s", activity, id)
	unlock, err = lock(ctx, s.path(id, activity))
	return unlock, step.End(err)
}

// Hold takes one of a box's locks, and then reads its record. It returns ErrNotFound if the box has been removed.
func (s Store) Hold(ctx context.Context, id string, activity Activity) (box Box, unlock func(), err error) {
	unlock, lockErr := s.Locks.Acquire(ctx, id, activity)
	if box, err = s.Get(id); errors.Is(err, ErrNotFound) {
		// Taking the lock created the box's folder again. The last process to get here removes it.
		_ = os.Remove(s.Locks.path(id, activity))
		_ = os.Remove(s.Path("work", id))
	}
	if err != nil && lockErr == nil {
		unlock()
	}
	return box, unlock, cmp.Or(err, lockErr)
}

func (s Locks) path(id string, activity Activity) string {
	return s.Path("work", id, string(activity)+".lock")
}

// AcquireFile takes a lock that a child process inherits. It lasts until both have closed the file.
// It retries only long enough to outlast a call of Held, and returns no file if the lock is taken.
func (s Locks) AcquireFile(id string, activity Activity) (*os.File, error) {
	file, err := os.OpenFile(s.path(id, activity), os.O_RDWR|os.O_CREATE, 0o600)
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

// Held reports whether some process is doing activity to the box.
func (s Locks) Held(id string, activity Activity) bool {
	file := flock.New(s.path(id, activity))
	defer file.Close()
	free, err := file.TryRLock() // A shared lock, so that two callers do not see each other.
	return err == nil && !free
}

// Await waits until no process is doing activity to the box.
func (s Locks) Await(ctx context.Context, id string, activity Activity) error {
	for s.Held(id, activity) {
		if err := wait.Sleep(ctx, 20*lockRetry); err != nil {
			return err
		}
	}
	return nil
}

func lock(ctx context.Context, path string, options ...flock.Option) (unlock func(), err error) {
	file := flock.New(path, options...)
	if _, err := file.TryLockContext(ctx, lockRetry); err != nil {
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	return func() { _ = file.Close() }, nil
}
