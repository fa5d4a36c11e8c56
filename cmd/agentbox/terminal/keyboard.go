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
	// sequenceTimeout is how long the rest of an escape sequence may take to arrive, and so the delay of the Esc key.
	sequenceTimeout = 15 * time.Millisecond
	// pollInterval is how often an idle reader checks whether its context has ended.
	pollInterval = 50 * time.Millisecond
)

// keyboard reads what the user types. It reads only input that is ready, so it can stop without consuming a key that
// was meant for the next reader. It does not make the file non-blocking, since the user's shell shares its flags.
type keyboard struct {
	in     *os.File
	filter filter
}

// forward passes typed bytes to send, which must not block, until the user gives a command or ctx ends.
func (k *keyboard) forward(ctx context.Context, send func([]byte)) (command, error) {
	buffer := make([]byte, 32<<10)
	for ctx.Err() == nil {
		wait := pollInterval
		if k.filter.holding() {
			wait = sequenceTimeout
		}
		input, err := readInput(ctx, k.in, wait, buffer)
		if err != nil {
			return noCommand, err
		}
		if len(input) == 0 {
			send(k.filter.flush())
			continue
		}
		typed, cmd := k.filter.feed(input)
		send(typed)
		if cmd != noCommand {
			return cmd, nil
		}
	}
	return noCommand, context.Cause(ctx)
}

// readInput returns the input that arrives within wait, if any. Once ctx has ended, it leaves that for the next reader.
func readInput(ctx context.Context, in *os.File, wait time.Duration, buffer []byte) ([]byte, error) {
	ready, err := readable(in, wait)
	switch {
	case err != nil:
		return nil, fmt.Errorf("wait for the terminal: %w", err)
	case !ready:
		return nil, nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	}
	n, err := in.Read(buffer)
	if err != nil {
		return nil, fmt.Errorf("read the terminal: %w", err)
	}
	return buffer[:n], nil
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
