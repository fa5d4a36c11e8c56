package terminal

import (
	"agentbox/internal/wait"
	"sync"
)

// maxBacklog is larger than any paste. It limits memory when a box keeps querying the terminal and never reads the replies.
const maxBacklog = 64 << 20

// backlog buffers what was typed until the box reads it. Adding never blocks, so the prefix key still works when the
// box has stopped reading.
type backlog struct {
	// ready receives a value after bytes were added.
	ready wait.Signal

	mu    sync.Mutex
	bytes []byte
}

func newBacklog() *backlog {
	return &backlog{ready: wait.NewSignal()}
}

// add drops what does not fit.
func (b *backlog) add(typed []byte) {
	if len(typed) == 0 {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.bytes = append(b.bytes, typed[:min(len(typed), maxBacklog-len(b.bytes))]...)
	b.ready.Send()
}

func (b *backlog) take() []byte {
	b.mu.Lock()
	defer b.mu.Unlock()
	typed := b.bytes
	b.bytes = nil
	return typed
}
