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

// maxRecoveryWait bounds how long any command waits for a writer, or for the git that a killed one has left running.
const maxRecoveryWait = 10 * time.Second

// Recover takes back a write that was killed. Every command calls it first.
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

// recoverAll runs with the lock, so each write that is not finished was killed.
func (l *Lock) recoverAll(ctx context.Context) error {
	pending, _ := os.ReadDir(l.Store.Path(writingFolder)) // Mostly there are none.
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
			l.Notice("An interrupted write could not be taken back: %v\nThe next command tries again. Your files from before it are in %s.", err, dir)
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
		// Once HEAD has moved the user may have built on it, and nothing was left to do.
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
	l.Notice("An agentbox %s in %s was interrupted, and has been taken back.", j.Command, j.Project)
	return nil
}

func (l *Lock) complete(ctx context.Context, j *Journal) error {
	if err := errors.Join(j.writeNotes(false), j.markDone()); err != nil {
		return err
	}
	l.Notice("An agentbox %s in %s was interrupted after its last change, so it stands. `agentbox undo` takes it back.", j.Command, j.Project)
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
