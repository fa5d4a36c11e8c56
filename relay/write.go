package relay

import (
	"context"
	"errors"
	"io"
	"time"

	"agentbox/internal/wait"
)

const (
	// LinkGrace is how long a box's write goes on after its link has ended.
	LinkGrace = time.Minute
	// stopGrace is how long a write goes on after the relay was told to stop. Commands wait for it meanwhile.
	stopGrace = 2 * time.Second
)

// ErrUnknownResult marks the error of a write that may have taken effect all the same.
var ErrUnknownResult = errors.New("it may or may not have arrived")

// ErrInterrupted is the cause with which Write ends the context of a write.
var ErrInterrupted = errors.New("it was interrupted")

// Write runs a write to a remote, which must log its own result. Interrupting a write would not undo it, and would lose
// that result. So the write's context ends only when grace has passed since the end of ctx, or shortly after the relay
// was told to stop. The relay does not exit before write has returned.
func (b *Box) Write(ctx context.Context, grace time.Duration, write func(context.Context)) {
	writing, interrupt := context.WithCancelCause(context.WithoutCancel(ctx))
	returned := make(chan struct{})
	defer close(returned)
	b.Go(func(relayRuns context.Context) {
		select {
		case <-returned:
		case <-ctx.Done():
		}
		if relayStops := wait.SleepOrWake(relayRuns, grace, returned) != nil; relayStops {
			_ = wait.SleepOrWake(writing, stopGrace, returned) // Only this goroutine ends that context.
		}
		interrupt(ErrInterrupted)
		<-returned
	})
	write(writing)
}

// IgnoreErrors returns a writer that never fails. A program that writes to a remote prints to one, so that a reader in
// the box that has gone cannot break it off.
func IgnoreErrors(w io.Writer) io.Writer { return ignoreErrors{w: w} }

type ignoreErrors struct{ w io.Writer }

func (i ignoreErrors) Write(p []byte) (int, error) {
	_, _ = i.w.Write(p)
	return len(p), nil
}
