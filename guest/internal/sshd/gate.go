package sshd

import (
	"errors"
	"io"
	"sync"
)

var errFrozen = errors.New("the box is being destroyed")

// Gate keeps the host from starting programs and writing files while the box is frozen. The zero value is open.
type Gate struct {
	mu     sync.RWMutex
	closed bool
	// transfers are the transfers that write files from within this process.
	transfers sync.Map
}

// run runs start unless the gate is closed. The gate cannot close meanwhile, so start must not wait.
func (g *Gate) run(start func() error) error {
	g.mu.RLock()
	defer g.mu.RUnlock()
	if g.closed {
		return errFrozen
	}
	return start()
}

// AddTransfer lets a transfer begin, and closes it if the gate closes before done is called.
func (g *Gate) AddTransfer(transfer io.Closer) (done func(), err error) {
	err = g.run(func() error {
		g.transfers.Store(transfer, true)
		return nil
	})
	return func() { g.transfers.Delete(transfer) }, err
}

// Close aborts the transfers in progress, and refuses new ones until reopen is called.
func (g *Gate) Close() (reopen func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.closed = true
	for transfer := range g.transfers.Range {
		_ = transfer.(io.Closer).Close() // It may have just ended.
	}
	return func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.closed = false
	}
}
