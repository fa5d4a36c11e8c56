package queue

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"agentbox/internal/store"
)

// maxCrashes is how often in a row a box's worker may die before the user is told.
const maxCrashes = 3

// scheduler starts workers. It keeps nothing that matters, so the next relay's takes over where it died.
type scheduler struct {
	Queue
	env     func(id string) []string
	ended   chan ending
	crashes map[string]int
}

type ending struct {
	id  string
	err error
}

// Schedule runs the queue until ctx ends. env is a box's environment, and handed is signalled when one has come.
func (f Queue) Schedule(ctx context.Context, env func(id string) []string, handed <-chan struct{}) {
	s := scheduler{Queue: f, env: env, ended: make(chan ending), crashes: map[string]int{}}
	changed, blind := f.Store.Changes(ctx)
	if blind != nil {
		slog.Warn("the queue is slow to notice changes", "error", blind)
	}
	for {
		var again <-chan time.Time
		if s.round(ctx) || blind != nil {
			again = time.After(lookPause)
		}
		select {
		case <-ctx.Done():
			return
		case e := <-s.ended:
			s.note(ctx, e)
		case <-changed:
		case <-handed:
		case <-again:
		}
	}
}

// round fills the free slots, and reports whether anything may come due with no change to a record.
func (s scheduler) round(ctx context.Context) (lookAgain bool) {
	boxes, _ := s.Store.List() // A record that cannot be read is for `ls` to name.
	var working, waiting []store.Box
	for _, b := range boxes {
		switch b, attended := s.attended(b); {
		case attended, b.State == store.Creating && b.Task != nil:
			working = append(working, b)
			lookAgain = true
		case due(b) && s.env(b.ID) != nil:
			waiting = append(waiting, b)
		case atWork(b):
			working = append(working, b)
		}
	}
	if len(waiting) == 0 {
		return lookAgain
	}
	settings, err := s.Settings()
	slots, slotsErr := SlotsIn(settings)
	if err := errors.Join(err, slotsErr); err != nil {
		slog.Warn("the queue waits for the settings to be mended", "error", err)
		return lookAgain
	}
	sortBoxes(waiting, settings.RankedProjects)
	for _, b := range slots.admit(working, waiting) {
		if err := s.start(ctx, b.ID); err != nil {
			s.note(ctx, ending{id: b.ID, err: err})
		}
		lookAgain = true
	}
	return lookAgain
}

// start runs a worker with the environment of the user's command. The worker inherits the box's lock, which is its slot,
// and outlives the relay.
func (s scheduler) start(ctx context.Context, id string) error {
	lock, err := s.Store.LockFile(id, store.Work)
	if lock == nil {
		return err
	}
	defer lock.Close()
	cmd := exec.Command(s.Relay.Program.Path, "queue", "work", id)
	cmd.Env = append(slices.Clone(s.env(id)), "AGENTBOX_HOME="+s.Store.Path())
	cmd.Dir = "/"
	cmd.Stderr = os.Stderr
	cmd.ExtraFiles = []*os.File{lock}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() {
		select {
		case s.ended <- ending{id: id, err: cmd.Wait()}:
		case <-ctx.Done():
		}
	}()
	return nil
}

func (s scheduler) note(ctx context.Context, e ending) {
	s.crashes[e.id]++
	if e.err != nil && s.crashes[e.id] < maxCrashes {
		return
	}
	delete(s.crashes, e.id)
	if e.err == nil {
		return
	}
	cause := fmt.Errorf("its worker died %d times, last with %w: see %s", maxCrashes, e.err, s.Store.RelayLog())
	if err := s.halt(ctx, e.id, cause); err != nil && !errors.Is(err, store.ErrNotFound) {
		slog.Warn("record a halt", "box", e.id, "error", err)
	}
}
