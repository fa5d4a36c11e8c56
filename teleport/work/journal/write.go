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

func Unchanged(cause error) error { return fmt.Errorf("nothing was changed: %w", cause) }

// Changed means that the checkout is no longer what the plan was made from.
func Changed(what string) error {
	return fmt.Errorf("%s changed just now\nRun the command again", what)
}

// Write carries out a plan, all of it or none.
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
			l.Notice("The %s is made, but not all its temporary files are gone: %v\nThe next agentbox command tries again.", j.Command, err)
		}
		return nil
	}
	if rollBackErr := l.rollBack(ctx, j); rollBackErr != nil {
		return fmt.Errorf("%w\nTaking back what was written failed too: %w\nThe next agentbox command tries again", err, rollBackErr)
	}
	return Unchanged(err)
}

// nextID sorts after that of every earlier write, even if the clock has been set back.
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

// prepare does all that takes time or room, and changes none of the user's files.
func (l *Lock) prepare(ctx context.Context, j *Journal) error {
	if _, err := l.Store.Dir(undoFolder); err != nil {
		return err
	}
	if err := errors.Join(j.saveSummary(), j.save()); err != nil {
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

// commit takes all the checkouts through each step together. The refs go last, since they are what git shows as the merge.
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

// writeNotes leaves alone the notes of a box that is gone.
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

// finish ends a write whose changes are all made. It is safe to repeat.
func (l *Lock) finish(ctx context.Context, j *Journal) error {
	_ = l.testHook() // It is too late to fail.
	var err error
	for _, k := range j.Checkouts {
		err = errors.Join(err, cleanUp(k, false))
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
