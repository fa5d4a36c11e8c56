// Package terminal is the host's end of an interactive session in a box.
//
// It connects the user's terminal to a command there, reserves one prefix key for the host, and restores the terminal
// however the session ends.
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
	"agentbox/internal/wait"
)

// Options says what to run, and on which terminal.
type Options struct {
	// In must be a terminal.
	In, Out *os.File
	// Prefix followed by d detaches. Pressed twice, it reaches the box once.
	Prefix  Prefix
	Command link.Command

	// Reconnect, if set, waits for a new client. Command is then run again, so it must be one that attaches to a
	// session and redraws it. If lost is false, Run closed the last client itself. Text passed to say is shown as a
	// line, and must be safe to print.
	Reconnect func(ctx context.Context, lost bool, say func(string)) (*link.Client, error)
	// Questions, if set, are announced on the top line, and Prefix followed by a shows them. It needs Reconnect.
	Questions Questions
}

// Result says how a session ended. ExitCode is zero if the user detached.
type Result struct {
	ExitCode int
	Detached bool
}

// The normal reasons for runCommand to end.
var (
	errExited        = errors.New("the command exited")
	errDetached      = errors.New("the user detached")
	errShowApprovals = errors.New("the user opened the approvals")
)

// attachment is the user's terminal while it is in raw mode. It shows the box, the approvals or the wait for a link.
type attachment struct {
	Options
	waiting  *questionList
	exitCode int
}

// Run runs a command on a terminal in the box until it exits, the user detaches, the link is lost for good
// (link.ErrLost, or the error of Reconnect), ctx ends, or the process is told to stop.
// When it returns, the terminal is restored and nothing reads In.
//
// Unless the command exited, Run closes the client, which is the only way to unblock from a box that does not answer.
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
	a := &attachment{Options: options}
	if options.Questions != nil {
		a.waiting = &questionList{Questions: options.Questions}
		watching.Go(func() { a.waiting.watch(ctx) })
	}
	outcome := a.runAndReconnect(ctx, client)
	err = wrapRestore(term.Restore(fd, cooked))

	switch {
	case errors.Is(outcome, errRestore):
	case errors.Is(outcome, errExited):
		return Result{ExitCode: a.exitCode}, err
	case errors.Is(outcome, errDetached):
		return Result{Detached: true}, err
	}
	return Result{}, errors.Join(outcome, err)
}

// runAndReconnect runs the command again after each lost link or approval dialog, and returns why it stopped.
func (a *attachment) runAndReconnect(ctx context.Context, client *link.Client) error {
	for {
		err := a.runCommand(ctx, client)
		lost := errors.Is(err, link.ErrLost)
		switch {
		case errors.Is(err, errRestore):
		case errors.Is(err, errShowApprovals):
			err = a.showApprovals(ctx)
		case lost && a.Reconnect != nil:
			err = nil
		}
		if err != nil {
			return err
		}
		if client, err = a.reconnect(ctx, lost); err != nil {
			return err
		}
	}
}

// runCommand runs the command once, restores the screen, and returns why the run ended.
func (a *attachment) runCommand(ctx context.Context, client *link.Client) error {
	// The first cause passed to end is the outcome.
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)

	typed := newBacklog()
	redraw := wait.NewSignal()
	keys := &keyboard{in: a.In, filter: filter{prefix: a.Prefix, hasQuestions: a.waiting != nil}}
	display := &screen{out: a.Out, fail: end}
	box := remote{command: a.Command, typed: typed, screen: display, window: a.In, redraw: redraw}

	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() {
		code, err := box.run(client)
		a.exitCode = code
		if err == nil {
			err = errExited
		}
		end(err)
	})
	if a.waiting != nil {
		running.Go(func() { a.showHint(ctx, display, redraw) })
	}
	switch cmd, err := keys.forward(ctx, typed.add); cmd {
	case detach:
		end(errDetached)
	case showQuestions:
		end(errShowApprovals)
	default:
		end(err)
	}

	outcome := context.Cause(ctx)
	exited := errors.Is(outcome, errExited)
	err := wrapRestore(display.release(!exited))
	if !exited {
		err = errors.Join(err, client.Close())
	}
	return errors.Join(outcome, err)
}

// errRestore marks a failure to restore the terminal. It makes Run fail, even if the session ended normally.
var errRestore = errors.New("restore the terminal")

func wrapRestore(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", errRestore, err)
}
