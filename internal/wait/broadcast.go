package wait

// Broadcast wakes every goroutine that waits for a change. The caller guards it with the lock of whatever changes.
type Broadcast struct{ waiting chan struct{} }

// Next returns a channel that the next Send closes.
func (b *Broadcast) Next() <-chan struct{} {
	if b.waiting == nil {
		b.waiting = make(chan struct{})
	}
	return b.waiting
}

// Send wakes all that are waiting now.
func (b *Broadcast) Send() {
	if b.waiting != nil {
		close(b.waiting)
		b.waiting = nil
	}
}
