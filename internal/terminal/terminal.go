// Package terminal is the host's end of an interactive session in a box.
//
// It lends the user's terminal to a command there, keeps one prefix key for the host,
// and gives the terminal back as it was however the session ends.
package terminal

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"golang.org/x/term"

	"agentbox/internal/link"
)

// Options says what to run, and on which terminal.
type Options struct {
	// In must be a terminal.
	In, Out *os.File
	// Prefix followed by d detaches. Pressed twice, it reaches the box once.
	Prefix  Prefix
	Command link.Command
}

// Result says how a session ended. ExitCode is zero if the user detached.
type Result struct {
	ExitCode int
	Detached bool
}

// The two good reasons for a session to end.
var (
	errExited   = errors.New("the command exited")
	errDetached = errors.New("the user detached")
)

// Run runs a command on a terminal in the box until it exits, the user detaches, the link is lost (link.ErrLost),
// ctx ends, or the process is told to stop. When it returns, the terminal is restored and nothing reads In.
//
// Unless the command exited, Run closes client: nothing less gets free of a box that does not answer.
func Run(ctx context.Context, client *link.Client, options Options) (Result, error) {
	ctx, stopSignals := signal.NotifyContext(ctx, syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM)
	defer stopSignals()
	// The first reason that anyone gives to end is the outcome.
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)

	fd := int(options.In.Fd())
	cooked, err := term.MakeRaw(fd)
	if err != nil {
		return Result{}, fmt.Errorf("take over the terminal: %w", err)
	}

	typed := newBacklog()
	keys := &keyboard{in: options.In, filter: filter{prefix: options.Prefix}}
	display := &screen{out: options.Out, fail: end}
	box := remote{command: options.Command, typed: typed, screen: display, window: options.In}

	var exitCode int
	var running sync.WaitGroup
	running.Go(func() {
		code, err := box.run(client)
		if exitCode = code; err == nil {
			err = errExited
		}
		end(err)
	})
	cmd, err := keys.forward(ctx, typed.add)
	if cmd == detach {
		err = errDetached
	}
	end(err)

	outcome := context.Cause(ctx)
	exited := errors.Is(outcome, errExited)
	if err = errors.Join(display.release(!exited), term.Restore(fd, cooked)); err != nil {
		err = fmt.Errorf("restore the terminal: %w", err)
	}
	if !exited {
		err = errors.Join(err, client.Close())
	}
	running.Wait()

	switch {
	case exited:
		return Result{ExitCode: exitCode}, err
	case errors.Is(outcome, errDetached):
		return Result{Detached: true}, err
	}
	return Result{}, errors.Join(outcome, err)
}
