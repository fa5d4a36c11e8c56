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

	// Reconnect, if set, waits for a new client, on which Command is run again: so that must be one that joins
	// a session and draws it whole. Unless the link was lost, Run closed the last client itself.
	// What Reconnect passes to say is shown as a line, and must be safe to print.
	Reconnect func(ctx context.Context, lost bool, say func(string)) (*link.Client, error)
	// Questions, if set, are announced, and Prefix followed by a shows them. It needs Reconnect.
	Questions Questions
}

// Result says how a session ended. ExitCode is zero if the user detached.
type Result struct {
	ExitCode int
	Detached bool
}

// The good reasons for a command to lose the terminal.
var (
	errExited    = errors.New("the command exited")
	errDetached  = errors.New("the user detached")
	errReviewing = errors.New("the user turned to the questions")
)

// seat is the user's terminal while it is raw. The box, the questions and the wait for a link have it in turn.
type seat struct {
	Options
	inbox    *inbox
	exitCode int
}

// Run runs a command on a terminal in the box until it exits, the user detaches, the link is lost for good
// (link.ErrLost, or the error of Reconnect), ctx ends, or the process is told to stop.
// When it returns, the terminal is restored and nothing reads In.
//
// Unless the command exited, Run closes the client: nothing less gets free of a box that does not answer.
func Run(ctx context.Context, client *link.Client, options Options) (Result, error) {
	var watching sync.WaitGroup
	defer watching.Wait()
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM)
	defer stop()

	fd := int(options.In.Fd())
	cooked, err := term.MakeRaw(fd)
	if err != nil {
		return Result{}, fmt.Errorf("take over the terminal: %w", err)
	}
	s := &seat{Options: options}
	if options.Questions != nil {
		s.inbox = &inbox{Questions: options.Questions}
		watching.Go(func() { s.inbox.watch(ctx) })
	}
	outcome := s.stay(ctx, client)
	err = restoring(term.Restore(fd, cooked))

	switch {
	case errors.Is(outcome, errRestore):
	case errors.Is(outcome, errExited):
		return Result{ExitCode: s.exitCode}, err
	case errors.Is(outcome, errDetached):
		return Result{Detached: true}, err
	}
	return Result{}, errors.Join(outcome, err)
}

// stay runs the command again after each interruption, and returns the reason that it stopped doing so.
func (s *seat) stay(ctx context.Context, client *link.Client) error {
	for {
		err := s.lend(ctx, client)
		lost := errors.Is(err, link.ErrLost)
		switch {
		case errors.Is(err, errRestore):
		case errors.Is(err, errReviewing):
			err = s.review(ctx)
		case lost && s.Reconnect != nil:
			err = nil
		}
		if err != nil {
			return err
		}
		if client, err = s.reconnect(ctx, lost); err != nil {
			return err
		}
	}
}

// lend gives the terminal to one run of the command, takes it back, and returns why.
func (s *seat) lend(ctx context.Context, client *link.Client) error {
	// The first reason that anyone gives to end is the outcome.
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)

	typed := newBacklog()
	stale := make(chan struct{}, 1)
	keys := &keyboard{in: s.In, filter: filter{prefix: s.Prefix, asks: s.inbox != nil}}
	display := &screen{out: s.Out, fail: end}
	box := remote{command: s.Command, typed: typed, screen: display, window: s.In, stale: stale}

	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() {
		code, err := box.run(client)
		s.exitCode = code
		if err == nil {
			err = errExited
		}
		end(err)
	})
	if s.inbox != nil {
		running.Go(func() { s.hint(ctx, display, stale) })
	}
	switch cmd, err := keys.forward(ctx, typed.add); cmd {
	case detach:
		end(errDetached)
	case questions:
		end(errReviewing)
	default:
		end(err)
	}

	outcome := context.Cause(ctx)
	exited := errors.Is(outcome, errExited)
	err := restoring(display.release(!exited))
	if !exited {
		err = errors.Join(err, client.Close())
	}
	return errors.Join(outcome, err)
}

// errRestore spoils whatever good reason it is joined to.
var errRestore = errors.New("restore the terminal")

func restoring(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", errRestore, err)
}
