package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"syscall"
	"time"

	"agentbox/app"
)

// Exit codes, besides 0 and those of programs run in a box.
const (
	exitFailure = 1
	exitUsage   = 2
	exitSignal  = 128
)

// interruption is the signal that ended a command.
type interruption syscall.Signal

func (interruption) Error() string { return "interrupted" }

// repeatWindow is how long a repeated signal is ignored after the first, because `timeout` sends each one twice.
const repeatWindow = 200 * time.Millisecond

// untilSignal returns a context that the first signal cancels, which starts the clean-up. A second signal ends the program at once.
func untilSignal() (context.Context, context.CancelCauseFunc) {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	go func() {
		defer signal.Stop(signals)
		select {
		case received := <-signals:
			cancel(interruption(received.(syscall.Signal)))
			time.Sleep(repeatWindow)
		case <-ctx.Done():
		}
	}()
	return ctx, cancel
}

// exitCode ends the program with a code and no message.
type exitCode int

func (e exitCode) Error() string { return fmt.Sprint("exit code ", int(e)) }

// asUsage turns an error of the type E into a usage error, and leaves any other as it is.
func asUsage[E error](err error) error {
	if _, ok := errors.AsType[E](err); ok {
		return app.InputError{Err: err}
	}
	return err
}

// isClosedOutput reports whether err is from writing to a pipe whose reader has gone, as `head` does.
func isClosedOutput(err error) bool {
	failure, ok := errors.AsType[*fs.PathError](err)
	onOutput := ok && (failure.Path == os.Stdout.Name() || failure.Path == os.Stderr.Name())
	return onOutput && errors.Is(failure, syscall.EPIPE)
}
