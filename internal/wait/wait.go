// Package wait has the sleeps and wake-ups that loops in many packages need.
package wait

import (
	"context"
	"time"
)

// Sleep waits for d. If ctx has ended by then, it returns the cause.
func Sleep(ctx context.Context, d time.Duration) error { return SleepOrWake(ctx, d, nil) }

// SleepOrWake is Sleep, but also returns as soon as it receives from wake.
func SleepOrWake(ctx context.Context, d time.Duration, wake <-chan struct{}) error {
	select {
	case <-time.After(d):
	case <-wake:
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}

// Signal wakes a goroutine. Any number of sends before the goroutine receives count as one.
type Signal chan struct{}

// NewSignal returns a signal that has not been sent.
func NewSignal() Signal { return make(Signal, 1) }

// Send never blocks.
func (s Signal) Send() {
	select {
	case s <- struct{}{}:
	default:
	}
}
