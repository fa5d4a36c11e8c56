package journal

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"agentbox/internal/store"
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

// Lock is the time for which no other writer plans or writes.
type Lock struct {
	Options
	file *os.File
}

const lockRetry = 5 * time.Millisecond

// lock waits for the writer's turn. There is one for all projects, since one may lie inside another.
func Acquire(ctx context.Context, options Options) (*Lock, error) {
	if _, err := options.Store.Dir(); err != nil {
		return nil, err
	}
	lock, err := os.OpenFile(options.Store.Path("write.lock"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	l := &Lock{Options: options, file: lock}
	taken := false
	defer func() {
		if !taken {
			l.Release()
		}
	}()
	if err := l.acquire(ctx); err != nil {
		return nil, err
	}
	taken = true
	return l, nil
}

// acquire gets the lock, and first takes back what a killed writer has left.
func (l *Lock) acquire(ctx context.Context) error {
	for {
		err := syscall.Flock(int(l.file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			return l.recoverAll(context.WithoutCancel(ctx))
		} else if !errors.Is(err, syscall.EWOULDBLOCK) {
			return fmt.Errorf("lock %s: %w", l.file.Name(), err)
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(lockRetry):
		}
	}
}

// unlock also frees the lock for a program that git has left running, and that has inherited it.
func (l *Lock) unlock() { _ = syscall.Flock(int(l.file.Fd()), syscall.LOCK_UN) }

func (l *Lock) Release() {
	l.unlock()
	_ = l.file.Close()
}

// whileUnlocked lets other writers go on while wait waits for the user. If they change what this one has planned from, its write fails.
func (l *Lock) whileUnlocked(ctx context.Context, wait func() (bool, error)) (bool, error) {
	l.unlock()
	yes, err := wait()
	if err != nil {
		return false, err
	}
	return yes, l.acquire(ctx)
}

// Confirm is aside if wait may wait for the user, and otherwise keeps the turn.
func (l *Lock) Confirm(ctx context.Context, asks bool, wait func() (bool, error)) (bool, error) {
	if asks {
		return l.whileUnlocked(ctx, wait)
	}
	return wait()
}

func (l *Lock) AskUser(ctx context.Context, question string) (bool, error) {
	return l.whileUnlocked(ctx, func() (bool, error) { return l.Ask(ctx, question) })
}
