package journal

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"agentbox/internal/git"
	"agentbox/internal/ondisk"
)

// maxRecoveryWait is the timeout for the lock in Recover. Another writer may hold it, or a git process that a killed
// writer left running.
const maxRecoveryWait = 10 * time.Second

// Recover rolls back any write that was killed. It does nothing if it cannot get the lock in time.
func Recover(ctx context.Context, options Options) error {
	if pending, _ := os.ReadDir(options.Store.Path(writingFolder)); len(pending) == 0 {
		return nil
	}
	waiting, cancel := context.WithTimeout(ctx, maxRecoveryWait)
	defer cancel()
	l, err := Acquire(waiting, options)
	if err == nil {
		l.Release()
	} else if errors.Is(err, context.DeadlineExceeded) {
		return nil
	}
	return err
}

// recoverAll runs with the lock held, so every unfinished write that it finds was killed.
func (l *Lock) recoverAll(ctx context.Context) error {
	pending, _ := os.ReadDir(l.Store.Path(writingFolder)) // The folder may not exist.
	for _, entry := range pending {
		dir := l.Store.Path(writingFolder, entry.Name())
		j, err := readJournal(dir)
		if ondisk.IsAbsent(err) {
			ondisk.Discard(dir)
			continue
		}
		if err == nil {
			err = l.recoverWrite(ctx, j)
		}
		if err != nil {
			l.Notice("An interrupted write could not be rolled back: %v\nThe next command tries again. Your files from before it are in %s.", err, dir)
		}
	}
	return nil
}

func (l *Lock) recoverWrite(ctx context.Context, j *Journal) error {
	for _, k := range j.Checkouts {
		k.lock = l.file
		if k.NewWorktree == nil && !ondisk.Exists(k.WorkTree) && !j.done() {
			return l.preserve(j, fmt.Sprintf("An agentbox %s in %s was interrupted, and that folder is gone.", j.Command, k.WorkTree))
		}
	}
	if j.done() {
		return l.finish(ctx, j)
	}
	if j.began(refsStep) {
		for _, k := range j.Checkouts {
			if err := removeRefLocks(k); err != nil {
				return err
			}
		}
		// If the refs have moved, the write had made its last change, and the user may have built on it. Keep it.
		if moved, err := j.headsHaveMoved(ctx); err != nil {
			return err
		} else if moved {
			return l.complete(ctx, j)
		}
	}
	if j.began(lockStep) && !j.began(removeStep) {
		for _, k := range j.Checkouts {
			if err := unlockIndex(k, true); err != nil {
				return err
			}
		}
	}
	if err := l.rollBack(ctx, j); err != nil {
		return err
	}
	l.Notice("An agentbox %s in %s was interrupted, and has been rolled back.", j.Command, j.Project)
	return nil
}

func (l *Lock) complete(ctx context.Context, j *Journal) error {
	if err := errors.Join(j.writeNotes(false), j.markDone()); err != nil {
		return err
	}
	l.Notice("An agentbox %s in %s was interrupted after its last change, so it is complete. `agentbox undo` there reverts it.", j.Command, j.Project)
	return l.finish(ctx, j)
}

func (j *Journal) headsHaveMoved(ctx context.Context) (moved bool, err error) {
	for _, k := range j.Checkouts {
		if len(k.Refs) == 0 {
			continue
		}
		ref := k.Refs[0]
		now, err := git.Resolve(ctx, k.Git(), ref.Name)
		if err != nil || now == ref.Before {
			return false, err
		}
		if now != ref.After && now != "" && ref.After != "" {
			if builtOn, err := git.IsAncestor(ctx, k.Git(), ref.After, now); err != nil || !builtOn {
				return false, err
			}
		}
		moved = true
	}
	return moved, nil
}
