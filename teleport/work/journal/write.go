package journal

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"

	"agentbox/internal/ondisk"
)

// Unchanged wraps the error of a command that left the checkout as it was.
func Unchanged(cause error) error { return fmt.Errorf("nothing was changed: %w", cause) }

// Changed returns the error for something that changed after the plan was made.
func Changed(what string) error {
	return fmt.Errorf("%s changed just now\nRun the command again", what)
}

// Write makes all the changes of a plan. If any fails, it rolls back the others.
func (l *Lock) Write(ctx context.Context, j *Journal) error {
	if len(j.Checkouts) == 0 && j.Undoes == "" {
		return nil
	}
	j.At = time.Now()
	j.ID = l.nextID(j.At)
	j.dir = l.Store.Path(writingFolder, j.ID)
	j.attach()
	for _, k := range j.Checkouts {
		k.lock = l.file
	}
	err := l.prepare(ctx, j)
	ctx = context.WithoutCancel(ctx)
	if err == nil {
		err = l.commit(ctx, j)
	}
	if j.done() {
		if err := l.finish(ctx, j); err != nil {
			l.Notice("The %s is complete, but some of its temporary files could not be deleted: %v\nThe next agentbox command tries again.", j.Command, err)
		}
		return nil
	}
	if rollBackErr := l.rollBack(ctx, j); rollBackErr != nil {
		return fmt.Errorf("%w\nThe rollback failed too: %w\nThe next agentbox command tries again", err, rollBackErr)
	}
	return Unchanged(err)
}

// nextID returns an id that sorts after those of all earlier writes, even if the clock has been set back.
func (l *Lock) nextID(now time.Time) string {
	next := now.UnixNano()
	earlier, _ := os.ReadDir(l.Store.Path(undoFolder)) // There may be none.
	for _, entry := range earlier {
		var id int64
		if _, err := fmt.Sscanf(entry.Name(), "%x", &id); err == nil {
			next = max(next, id+1)
		}
	}
	return fmt.Sprintf("%016x", next)
}

// prepare does the work that needs time or disk space. It changes none of the user's files.
func (l *Lock) prepare(ctx context.Context, j *Journal) error {
	if _, err := l.Store.Dir(undoFolder); err != nil {
		return err
	}
	if err := j.saveSummary(); err != nil {
		return err
	}
	if err := j.save(); err != nil {
		return err
	}
	for _, k := range j.Checkouts {
		for _, do := range []action{makeWorktree, stageFiles, backUpFiles, backUpObjects, addObjects} {
			if err := l.run(ctx, k, do); err != nil {
				return err
			}
		}
	}
	return j.save()
}

// commit runs each step in all checkouts before the next step, and then marks the write as done. The refs move last,
// because that is when git shows the merge.
func (l *Lock) commit(ctx context.Context, j *Journal) error {
	steps := []struct {
		step
		do action
	}{
		{step: lockStep, do: lockAndCheck},
		{step: removeStep, do: func(_ context.Context, k *Checkout) error { return removeOld(k, l.testHook) }},
		{step: placeStep, do: func(_ context.Context, k *Checkout) error { return placeNew(k, l.testHook) }},
		{step: indexStep, do: func(ctx context.Context, k *Checkout) error { return setEntries(ctx, k, k.Entries) }},
		{step: refsStep, do: func(ctx context.Context, k *Checkout) error { return setRefs(ctx, k, k.Refs, j.Command+" "+j.Box) }},
	}
	for _, s := range steps {
		if err := j.begin(s.step); err != nil {
			return err
		}
		for _, k := range j.Checkouts {
			if err := l.run(ctx, k, s.do); err != nil {
				return err
			}
		}
	}
	if err := l.testHook(); err != nil {
		return err
	}
	if err := j.writeNotes(false); err != nil {
		return err
	}
	if err := l.testHook(); err != nil {
		return err
	}
	return j.markDone()
}

// action is one part of a write, in one checkout.
type action func(context.Context, *Checkout) error

// run does an action, unless ctx has ended or the test hook fails.
func (l *Lock) run(ctx context.Context, k *Checkout, do action) error {
	if err := errors.Join(l.testHook(), context.Cause(ctx)); err != nil {
		return err
	}
	return do(ctx, k)
}

func (l *Lock) testHook() error {
	if l.BeforeChange == nil {
		return nil
	}
	return l.BeforeChange()
}

// writeNotes writes the state files, or restores them if back is set. It skips those of a box that is gone.
func (j *Journal) writeNotes(back bool) (err error) {
	for _, note := range j.Notes {
		content := note.After
		if back {
			content = note.Before
		}
		if dir := filepath.Dir(note.File); len(content) == 0 {
			err = errors.Join(err, os.RemoveAll(note.File))
		} else if ondisk.Exists(dir) {
			err = errors.Join(err, renameio.WriteFile(note.File, content, 0o600, renameio.WithTempDir(dir)))
		}
	}
	return err
}

// finish cleans up after a write that is done. It is safe to repeat.
func (l *Lock) finish(ctx context.Context, j *Journal) error {
	_ = l.testHook() // It is too late to fail.
	var err error
	for _, k := range j.Checkouts {
		err = errors.Join(err, cleanUp(k))
	}
	if err != nil {
		return err
	}
	if j.Undoes != "" {
		return l.finishUndo(ctx, j)
	}
	if err := os.Rename(j.dir, l.Store.Path(undoFolder, j.ID)); err != nil {
		return err
	}
	return l.deleteOldest(j.Project)
}
