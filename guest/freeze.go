package guest

import (
	"context"
	"io"
	"sync"

	"agentbox/guest/internal/proc"
	"agentbox/guest/internal/sshd"
	"agentbox/internal/guestapi"
	"agentbox/internal/link"
)

// streamHandler performs an operation that uses its stream and has no result.
type streamHandler[In any] = func(context.Context, In, io.ReadWriter) (link.None, error)

// gated makes an operation that starts programs or writes files fail, or abort, while the gate is closed.
func gated[In any](gate *sshd.Gate, perform streamHandler[In]) streamHandler[In] {
	return func(ctx context.Context, in In, stream io.ReadWriter) (link.None, error) {
		done, err := gate.AddTransfer(stream.(io.Closer))
		if err != nil {
			return link.None{}, err
		}
		defer done()
		return perform(ctx, in, stream)
	}
}

// freezer serves guestapi.Freeze: it kills the box's processes, and lets none start until the stream ends.
type freezer struct {
	// rented is set on a rented machine, which also runs processes that are not the box's.
	rented      bool
	gate        *sshd.Gate
	suspend     func() (resume func())
	removeLocks func() error

	mu sync.Mutex
}

func (f *freezer) freeze(ctx context.Context, _ link.None, stream io.ReadWriter) (none link.None, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	reopen := f.gate.Close()
	defer reopen()
	resume := f.suspend()
	defer resume()
	if err := proc.KillAll(ctx, f.rented); err != nil {
		return none, err
	}
	if err := f.removeLocks(); err != nil {
		return none, err
	}
	if _, err := io.WriteString(stream, guestapi.Frozen); err != nil {
		return none, err
	}
	// The stream also ends if the command on the host is killed.
	_, err = io.Copy(io.Discard, stream)
	return none, err
}
