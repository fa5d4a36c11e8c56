package terminal

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// sequenceWait is how long the rest of an escape sequence may take to arrive, and so the delay of the Esc key.
	sequenceWait = 15 * time.Millisecond
	// idleWait is how soon a keyboard on which nothing is typed notices that its context has ended.
	idleWait = 50 * time.Millisecond
)

// keyboard reads what the user types. It reads only what is already there, so it can stop without taking
// a key that was meant for the next reader, and it leaves the file's flags alone, which the user's shell shares.
type keyboard struct {
	in     *os.File
	filter filter
}

// forward hands typed bytes to send, which must not block, until the user gives a command or ctx ends.
func (k *keyboard) forward(ctx context.Context, send func([]byte)) (command, error) {
	buffer := make([]byte, 32<<10)
	for ctx.Err() == nil {
		wait := idleWait
		if k.filter.holding() {
			wait = sequenceWait
		}
		ready, err := readable(k.in, wait)
		if err != nil {
			return noCommand, fmt.Errorf("wait for the terminal: %w", err)
		}
		if !ready {
			send(k.filter.flush())
			continue
		}
		if ctx.Err() != nil {
			break
		}
		n, err := k.in.Read(buffer)
		if err != nil {
			return noCommand, fmt.Errorf("read the terminal: %w", err)
		}
		typed, cmd := k.filter.feed(buffer[:n])
		send(typed)
		if cmd != noCommand {
			return cmd, nil
		}
	}
	return noCommand, context.Cause(ctx)
}

// readable uses select, since poll and kqueue do not work on /dev/tty on macOS.
func readable(file *os.File, wait time.Duration) (bool, error) {
	fd := int(file.Fd())
	if fd < 0 || fd >= unix.FD_SETSIZE {
		return false, unix.EBADF
	}
	for {
		var set unix.FdSet
		set.Set(fd)
		timeout := unix.NsecToTimeval(wait.Nanoseconds())
		n, err := unix.Select(fd+1, &set, nil, nil, &timeout)
		if !errors.Is(err, unix.EINTR) {
			return n > 0, err
		}
	}
}
