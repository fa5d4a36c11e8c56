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

// Lock is the time for which no other writer plans or writes.
type Lock struct {
	Writer
	file *os.File
}

const lockRetry = 5 * time.Millisecond

// lock waits for the writer's turn. There is one for all projects, since one may lie inside another.
func (w Writer) lock(ctx context.Context) (*Lock, error) {
	if _, err := w.Store.Dir(); err != nil {
		return nil, err
	}
	lock, err := os.OpenFile(w.Store.Path("write.lock"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	t := &Lock{Writer: w, file: lock}
	taken := false
	defer func() {
		if !taken {
			t.Release()
		}
	}()
	if err := t.acquire(ctx); err != nil {
		return nil, err
	}
	taken = true
	return t, nil
}

// acquire gets the lock, and first takes back what a killed writer has left.
func (t *Lock) acquire(ctx context.Context) error {
	for {
		err := syscall.Flock(int(t.file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			return t.recoverAll(context.WithoutCancel(ctx))
		} else if !errors.Is(err, syscall.EWOULDBLOCK) {
			return fmt.Errorf("lock %s: %w", t.file.Name(), err)
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(lockRetry):
		}
	}
}

// unlock also frees the lock for a program that git has left running, and that has inherited it.
func (t *Lock) unlock() { _ = syscall.Flock(int(t.file.Fd()), syscall.LOCK_UN) }

func (t *Lock) Release() {
	t.unlock()
	_ = t.file.Close()
}

// whileUnlocked lets other writers go on while wait waits for the user. If they change what this one has planned from, its write fails.
func (t *Lock) whileUnlocked(ctx context.Context, wait func() (bool, error)) (bool, error) {
	t.unlock()
	yes, err := wait()
	if err != nil {
		return false, err
	}
	return yes, t.acquire(ctx)
}

// Confirm is aside if wait may wait for the user, and otherwise keeps the turn.
func (t *Lock) Confirm(ctx context.Context, asks bool, wait func() (bool, error)) (bool, error) {
	if asks {
		return t.whileUnlocked(ctx, wait)
	}
	return wait()
}

func (t *Lock) AskUser(ctx context.Context, question string) (bool, error) {
	return t.whileUnlocked(ctx, func() (bool, error) { return t.Ask(ctx, question) })
}

func Unchanged(cause error) error { return fmt.Errorf("nothing was changed: %w", cause) }

// Changed means that the checkout is no longer what the plan was made from.
func Changed(what string) error {
	return fmt.Errorf("%s changed just now\nRun the command again", what)
}

// Write carries out a plan, all of it or none.
func (t *Lock) Write(ctx context.Context, j *Journal) error {
	if len(j.Checkouts) == 0 && j.Undoes == "" {
		return nil
	}
	j.At = time.Now()
	j.ID = t.nextID(j.At)
	j.dir = t.Store.Path(writingFolder, j.ID)
	j.attach()
	for _, k := range j.Checkouts {
		k.lock = t.file
	}
	err := t.prepare(ctx, j)
	ctx = context.WithoutCancel(ctx)
	if err == nil {
		err = t.commit(ctx, j)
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
	return Unchanged(err)
}

// nextID sorts after that of every earlier write, even if the clock has been set back.
func (t *Lock) nextID(now time.Time) string {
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
func (t *Lock) prepare(ctx context.Context, j *Journal) error {
	if _, err := t.Store.Dir(undoFolder); err != nil {
		return err
	}
	if err := errors.Join(j.saveSummary(), j.save()); err != nil {
		return err
	}
	for _, k := range j.Checkouts {
		for _, do := range []action{makeWorktree, stageFiles, backUpFiles, backUpObjects, addObjects} {
			if err := t.run(ctx, k, do); err != nil {
				return err
			}
		}
	}
	return j.save()
}

// commit takes all the checkouts through each step together. The refs go last, since they are what git shows as the merge.
func (t *Lock) commit(ctx context.Context, j *Journal) error {
	steps := []struct {
		step
		do action
	}{
		{step: lockStep, do: lockAndCheck},
		{step: removeStep, do: func(_ context.Context, k *Checkout) error { return removeOld(k, t.testHook) }},
		{step: placeStep, do: func(_ context.Context, k *Checkout) error { return placeNew(k, t.testHook) }},
		{step: indexStep, do: func(ctx context.Context, k *Checkout) error { return setEntries(ctx, k, k.Entries) }},
		{step: refsStep, do: func(ctx context.Context, k *Checkout) error { return setRefs(ctx, k, k.Refs, j.Command+" "+j.Box) }},
	}
	for _, s := range steps {
		if err := j.begin(s.step); err != nil {
			return err
		}
		for _, k := range j.Checkouts {
			if err := t.run(ctx, k, s.do); err != nil {
				return err
			}
		}
	}
	if err := t.testHook(); err != nil {
		return err
	}
	if err := j.writeNotes(false); err != nil {
		return err
	}
	if err := t.testHook(); err != nil {
		return err
	}
	return j.markDone()
}

// action is one part of a write, in one checkout.
type action func(context.Context, *Checkout) error

// run does an action, unless ctx has ended or the test hook fails.
func (t *Lock) run(ctx context.Context, k *Checkout, do action) error {
	if err := errors.Join(t.testHook(), context.Cause(ctx)); err != nil {
		return err
	}
	return do(ctx, k)
}

func (t *Lock) testHook() error {
	if t.beforeChange == nil {
		return nil
	}
	return t.beforeChange()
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
func (t *Lock) finish(ctx context.Context, j *Journal) error {
	_ = t.testHook() // It is too late to fail.
	var err error
	for _, k := range j.Checkouts {
		err = errors.Join(err, cleanUp(k, false))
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
	return t.deleteOldest(j.Project)
}
