package guest

import (
	"context"
	"errors"
	"io"
	"sync"

	"agentbox/internal/guestapi"
	"agentbox/internal/link"
)

var errFrozen = errors.New("the box is being destroyed")

// startGate lets the host start programs and write files, except while the box is frozen.
var startGate gate

type gate struct {
	mu     sync.RWMutex
	closed bool
	// writers are the transfers that write files from within this process.
	writers sync.Map
}

// pass runs start unless the gate is closed. The gate cannot close meanwhile, so start must not wait.
func (g *gate) pass(start func() error) error {
	g.mu.RLock()
	defer g.mu.RUnlock()
	if g.closed {
		return errFrozen
	}
	return start()
}

// admit lets a transfer begin, and closes it if the gate closes before done is called.
func (g *gate) admit(transfer io.Closer) (done func(), err error) {
	err = g.pass(func() error {
		g.writers.Store(transfer, true)
		return nil
	})
	return func() { g.writers.Delete(transfer) }, err
}

func (g *gate) close() (reopen func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.closed = true
	for transfer := range g.writers.Range {
		_ = transfer.(io.Closer).Close() // It may have just ended.
	}
	return func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.closed = false
	}
}

// gated makes an operation that starts programs or writes files obey startGate.
func gated[In any](perform func(context.Context, In, io.ReadWriter) (link.None, error)) func(context.Context, In, io.ReadWriter) (link.None, error) {
	return func(ctx context.Context, in In, stream io.ReadWriter) (link.None, error) {
		done, err := startGate.admit(stream.(io.Closer))
		if err != nil {
			return link.None{}, err
		}
		defer done()
		return perform(ctx, in, stream)
	}
}

// freezer serves guestapi.Freeze. Only the box's main process has one.
type freezer struct {
	// kept is set on a rented machine, which also runs processes that are not the box's.
	kept        bool
	suspend     func() (resume func())
	removeLocks func() error

	mu sync.Mutex
}

func (f *freezer) freeze(ctx context.Context, _ link.None, stream io.ReadWriter) (none link.None, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	defer startGate.close()()
	defer f.suspend()()
	if err := endProcesses(ctx, f.kept); err != nil {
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
