package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"syscall"
	"time"

	"agentbox/provider"
)

const (
	stopGrace = 3 * time.Second
	// freezeGrace limits the wait for a process that is busy in the kernel. It stops when its system call returns.
	freezeGrace = time.Second
)

// Pause stops parents before their children, and Unpause goes the other way, so that no shell ever
// sees its job stop. The first process thus stays stopped for as long as any other does.
func (h *host) Pause(ctx context.Context, id string) error {
	return h.withLock(ctx, id, func(m machine, first process, state provider.State) error {
		if state == provider.Stopped {
			return wrongStateError{state: state}
		}
		if state == provider.Running {
			if err := recordSuspended(m, first); err != nil {
				return err
			}
		}
		return freeze(ctx, first)
	})
}

func (h *host) Unpause(ctx context.Context, id string) error {
	return h.withLock(ctx, id, func(m machine, first process, state provider.State) error {
		switch state {
		case provider.Stopped:
			return wrongStateError{state: state}
		case provider.Running:
			return nil
		}
		var keep []process
		if err := m.read(stoppedFile, &keep); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return thaw(first, keep)
	})
}

// recordSuspended records the processes that the user had suspended, so that Unpause does not resume them.
func recordSuspended(m machine, first process) error {
	generations, err := first.generations()
	if err != nil {
		return err
	}
	var stopped []process
	for _, member := range slices.Concat(generations...) {
		if member.stopped() {
			stopped = append(stopped, member.process)
		}
	}
	return m.write(stoppedFile, stopped)
}

// freeze repeats until it finds no new process, since one may fork just before it stops.
func freeze(ctx context.Context, first process) error {
	frozen := map[process]bool{}
	for known := -1; known != len(frozen); {
		known = len(frozen)
		generations, err := first.generations()
		if err != nil {
			return err
		}
		for _, generation := range generations {
			fresh := slices.DeleteFunc(generation, func(member status) bool { return frozen[member.process] })
			if err := stopAll(ctx, fresh); err != nil {
				return err
			}
			for _, member := range fresh {
				frozen[member.process] = true
			}
		}
	}
	return nil
}

func stopAll(ctx context.Context, members []status) error {
	if err := signalAll(members, syscall.SIGSTOP); err != nil {
		return err
	}
	grace, cancel := context.WithTimeout(ctx, freezeGrace)
	defer cancel()
	for _, member := range members {
		err := member.await(grace, func(now status) bool { return now.stopped() || now.ended() })
		if err != nil && grace.Err() == nil {
			return err
		}
	}
	return context.Cause(ctx)
}

func thaw(first process, keepStopped []process) error {
	generations, err := first.generations()
	if err != nil {
		return err
	}
	for _, generation := range slices.Backward(generations) {
		resuming := slices.DeleteFunc(generation, func(member status) bool { return slices.Contains(keepStopped, member.process) })
		if err := signalAll(resuming, syscall.SIGCONT); err != nil {
			return err
		}
	}
	return nil
}

func signalAll(members []status, signal syscall.Signal) error {
	for _, member := range members {
		if err := member.signal(signal); err != nil {
			return err
		}
	}
	return nil
}

// shutDown sends SIGTERM to the guest and the daemons beside it, and kills the machine after stopGrace.
// The machine ends when the guest does.
func shutDown(ctx context.Context, first process, state provider.State) error {
	if state == provider.Paused {
		if err := thaw(first, nil); err != nil {
			return err
		}
	}
	generations, err := first.generations()
	if err != nil {
		return err
	}
	if len(generations) > 1 {
		if err := signalAll(generations[1], syscall.SIGTERM); err != nil {
			return err
		}
		grace, cancel := context.WithTimeout(ctx, stopGrace)
		defer cancel()
		if err := first.await(grace, status.ended); err != nil && grace.Err() == nil {
			return err
		}
	}
	return kill(ctx, first)
}

// kill ends a machine at once. The first process of a pid namespace exits only after the kernel has killed all others.
func kill(ctx context.Context, first process) error {
	if err := first.signal(syscall.SIGKILL); err != nil {
		return err
	}
	if err := first.await(ctx, status.ended); err != nil {
		return fmt.Errorf("wait for the box's processes to end: %w", err)
	}
	return nil
}
