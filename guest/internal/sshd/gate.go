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
	// transfers are the streams whose content this process is writing to files.
	transfers sync.Map
}

// run calls start unless the gate is closed. Close waits for it, so start must not block.
func (g *Gate) run(start func() error) error {
	g.mu.RLock()
	defer g.mu.RUnlock()
	if g.closed {
		return errFrozen
	}
	return start()
}

// AddTransfer fails if the gate is closed. If the gate closes before done is called, it closes the transfer.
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
