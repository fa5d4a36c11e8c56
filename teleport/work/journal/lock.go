package journal

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"agentbox/internal/store"
	"agentbox/internal/wait"
)

// Options hold the store, and the callbacks through which a write reaches the user.
type Options struct {
	Store store.Store
	// Ask asks a question whose safe answer is no. It is nil if there is no user to ask.
	Ask func(ctx context.Context, question string) (bool, error)
	// Notice prints a message about a recovery or a clean-up.
	Notice func(format string, args ...any)
	// BeforeChange, if set, runs before each change. Tests use it to fail or kill a write.
	BeforeChange func() error
}

// Lock is the exclusive right to plan and write. There is one for all projects, since one project may lie inside
// another.
type Lock struct {
	Options
	file *os.File
}

const lockRetry = 5 * time.Millisecond

// Acquire waits for the lock, and recovers any write that was killed. The caller calls Release.
func Acquire(ctx context.Context, options Options) (*Lock, error) {
	if _, err := options.Store.Dir(); err != nil {
		return nil, err
	}
	lock, err := os.OpenFile(options.Store.Path("write.lock"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	l := &Lock{Options: options, file: lock}
	// A deferred call also releases the lock if a test kills the recovery with a panic.
	acquired := false
	defer func() {
		if !acquired {
			l.Release()
		}
	}()
	if err := l.acquire(ctx); err != nil {
		return nil, err
	}
	acquired = true
	return l, nil
}

// acquire waits for the file lock, and then recovers any write that was killed.
func (l *Lock) acquire(ctx context.Context) error {
	for {
		err := syscall.Flock(int(l.file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			return l.recoverAll(context.WithoutCancel(ctx))
		} else if !errors.Is(err, syscall.EWOULDBLOCK) {
			return fmt.Errorf("lock %s: %w", l.file.Name(), err)
		}
		if err := wait.Sleep(ctx, lockRetry); err != nil {
			return err
		}
	}
}

// unlock releases the lock explicitly. Closing the file is not enough, because a process that git left running may have
// inherited it.
func (l *Lock) unlock() { _ = syscall.Flock(int(l.file.Fd()), syscall.LOCK_UN) }

// Release releases the lock and closes its file.
func (l *Lock) Release() {
	l.unlock()
	_ = l.file.Close()
}

// Confirm calls confirm. If asks is set, confirm may wait for the user, so the lock is released meanwhile. If another writer
// changes what this one's plan is based on, the write fails later.
func (l *Lock) Confirm(ctx context.Context, asks bool, confirm func() (bool, error)) (bool, error) {
	if !asks {
		return confirm()
	}
	l.unlock()
	yes, err := confirm()
	if err != nil {
		return false, err
	}
	return yes, l.acquire(ctx)
}

// AskUser calls Ask, and releases the lock while it waits for the answer.
func (l *Lock) AskUser(ctx context.Context, question string) (bool, error) {
	return l.Confirm(ctx, true, func() (bool, error) { return l.Ask(ctx, question) })
}
