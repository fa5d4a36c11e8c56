package work

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/google/renameio/v2"

	"agentbox/internal/archive"
	"agentbox/internal/ondisk"
	"agentbox/internal/store"
)

// Writer is all that changes the user's checkouts.
type Writer struct {
	Store store.Store
	// Ask puts a question whose safe answer is no. It is nil if there is no one to ask.
	Ask func(ctx context.Context, question string) (bool, error)
	// Notice tells the user of a write that was killed, and has been taken back.
	Notice func(format string, args ...any)

	// beforeChange lets a test fail or kill a write at each point where it is about to change something.
	beforeChange func() error
}

// Guard protects the git directories of a box's repositories, and agentbox's own state.
func Guard(state store.Store, box store.Box) archive.Guard {
	guard := archive.Guard{state.Path()}
	if home, err := filepath.EvalSymlinks(state.Path()); err == nil {
		guard = append(guard, home)
	}
	for _, repo := range box.Repos {
		guard = append(guard, repo.GitDir, repo.CommonDir)
	}
	return guard
}

// turn is the time for which no other writer plans or writes.
type turn struct {
	Writer
	lock *os.File
}

const lockRetry = 5 * time.Millisecond

// begin waits for the writer's turn. There is one for all projects, since one may lie inside another.
func (w Writer) begin(ctx context.Context) (*turn, error) {
	if _, err := w.Store.Dir(); err != nil {
		return nil, err
	}
	lock, err := os.OpenFile(w.Store.Path("write.lock"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	t := &turn{Writer: w, lock: lock}
	taken := false
	defer func() {
		if !taken {
			t.end()
		}
	}()
	if err := t.take(ctx); err != nil {
		return nil, err
	}
	taken = true
	return t, nil
}

// take gets the lock, and first takes back what a killed writer has left.
func (t *turn) take(ctx context.Context) error {
	for {
		err := syscall.Flock(int(t.lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			return t.recover(context.WithoutCancel(ctx))
		} else if !errors.Is(err, syscall.EWOULDBLOCK) {
			return fmt.Errorf("lock %s: %w", t.lock.Name(), err)
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(lockRetry):
		}
	}
}

// release also frees the lock for a program that git has left running, and that has inherited it.
func (t *turn) release() { _ = syscall.Flock(int(t.lock.Fd()), syscall.LOCK_UN) }

func (t *turn) end() {
	t.release()
	_ = t.lock.Close()
}

// aside lets other writers go on while wait waits for the user. If they change what this one has planned from, its write fails.
func (t *turn) aside(ctx context.Context, wait func() (bool, error)) (bool, error) {
	t.release()
	yes, err := wait()
	if err != nil {
		return false, err
	}
	return yes, t.take(ctx)
}

// confirm is aside if wait may wait for the user, and otherwise keeps the turn.
func (t *turn) confirm(ctx context.Context, asks bool, wait func() (bool, error)) (bool, error) {
	if asks {
		return t.aside(ctx, wait)
	}
	return wait()
}

func (t *turn) ask(ctx context.Context, question string) (bool, error) {
	return t.aside(ctx, func() (bool, error) { return t.Ask(ctx, question) })
}

func unchanged(cause error) error { return fmt.Errorf("nothing was changed: %w", cause) }

// errChanged means that the checkout is no longer what the plan was made from.
func errChanged(what string) error {
	return fmt.Errorf("%s changed just now\nRun the command again", what)
}

// write carries out a plan, all of it or none.
func (t *turn) write(ctx context.Context, j *journal) error {
	if len(j.Checkouts) == 0 && j.Undoes == "" {
		return nil
	}
	j.At = time.Now()
	j.ID = t.nextID(j.At)
	j.dir = t.Store.Path(writingFolder, j.ID)
	j.attach()
	for _, k := range j.Checkouts {
		k.lock = t.lock
	}
	err := t.prepare(ctx, j)
	ctx = context.WithoutCancel(ctx)
	if err == nil {
		err = t.change(ctx, j)
	}
	if err == nil {
		err = t.each(ctx, func(context.Context) error { return j.markDone() })
	}
	if j.done() {
		if err := t.finish(ctx, j); err != nil {
			t.Notice("The %s is made, but not all its temporary files are gone: %v\nThe next agentbox command tries again.", j.Command, err)
		}
		return nil
	}
	if rollBackErr := t.rollBack(ctx, j); rollBackErr != nil {
		return fmt.Errorf("%w\nTaking back what was written failed too: %w\nThe next agentbox command tries again", err, rollBackErr)
	}
	return unchanged(err)
}

// nextID sorts after that of every earlier write, even if the clock has been set back.
func (t *turn) nextID(now time.Time) string {
	next := now.UnixNano()
	earlier, _ := os.ReadDir(t.Store.Path(undoFolder)) // There may be none.
	for _, entry := range earlier {
		var id int64
		if _, err := fmt.Sscanf(entry.Name(), "%x", &id); err == nil {
			next = max(next, id+1)
		}
	}
	return fmt.Sprintf("%016x", next)
}

// prepare does all that takes time or room, and changes none of the user's files.
func (t *turn) prepare(ctx context.Context, j *journal) error {
	if _, err := t.Store.Dir(undoFolder); err != nil {
		return err
	}
	if err := errors.Join(j.saveSummary(), j.save()); err != nil {
		return err
	}
	for _, k := range j.Checkouts {
		if err := t.each(ctx, k.makeWorktree, k.stage, k.saveFiles, k.saveObjects, k.addObjects); err != nil {
			return err
		}
	}
	return j.save()
}

// change takes all the checkouts through each step together. The refs go last, since they are what git shows as the merge.
func (t *turn) change(ctx context.Context, j *journal) error {
	steps := []struct {
		step
		do func(*checkout, context.Context) error
	}{
		{step: lockStep, do: (*checkout).lockAndCheck},
		{step: removeStep, do: func(k *checkout, _ context.Context) error { return k.removeOld(t.pause) }},
		{step: placeStep, do: func(k *checkout, _ context.Context) error { return k.placeNew(t.pause) }},
		{step: indexStep, do: func(k *checkout, ctx context.Context) error { return k.setEntries(ctx, k.Entries) }},
		{step: refsStep, do: func(k *checkout, ctx context.Context) error { return k.setRefs(ctx, k.Refs, j.Command+" "+j.Box) }},
	}
	for _, s := range steps {
		if err := j.begin(s.step); err != nil {
			return err
		}
		for _, k := range j.Checkouts {
			if err := t.each(ctx, func(ctx context.Context) error { return s.do(k, ctx) }); err != nil {
				return err
			}
		}
	}
	return t.each(ctx, func(context.Context) error { return j.writeNotes(false) })
}

func (t *turn) each(ctx context.Context, steps ...func(context.Context) error) error {
	for _, do := range steps {
		if err := errors.Join(t.pause(), context.Cause(ctx)); err != nil {
			return err
		}
		if err := do(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (t *turn) pause() error {
	if t.beforeChange == nil {
		return nil
	}
	return t.beforeChange()
}

// writeNotes leaves alone the notes of a box that is gone.
func (j *journal) writeNotes(back bool) (err error) {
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
func (t *turn) finish(ctx context.Context, j *journal) error {
	_ = t.pause() // It is too late to fail.
	var err error
	for _, k := range j.Checkouts {
		err = errors.Join(err, k.cleanUp(false))
	}
	if err != nil {
		return err
	}
	if j.Undoes != "" {
		return t.finishUndo(ctx, j)
	}
	if err := os.Rename(j.dir, t.Store.Path(undoFolder, j.ID)); err != nil {
		return err
	}
	return t.forgetOldest(j.Project)
}
