package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/term"

	"agentbox/internal/text"
)

// awaitInput lets a signal end a command that is waiting in read. The read is left behind, since nothing can end it.
func awaitInput[T any](ctx context.Context, read func() (T, error)) (none T, _ error) {
	var input T
	done := make(chan error, 1)
	go func() {
		var err error
		input, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return input, err
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}

// confirm asks a question whose safe answer is no.
func (a *console) confirm(ctx context.Context, question string) (bool, error) {
	fmt.Fprintf(a.err, "%s [y/N] ", text.Block(question))
	answer, err := awaitInput(ctx, func() (string, error) {
		line, _ := bufio.NewReader(a.in).ReadString('\n') // No answer is a no.
		return strings.ToLower(strings.TrimSpace(line)), nil
	})
	if err != nil {
		fmt.Fprintln(a.err)
	}
	return answer == "y" || answer == "yes", err
}

// askSecret shows a prompt, and calls read, which turns the terminal's echo off while it waits.
func (a *console) askSecret(ctx context.Context, prompt string, read func(fd int) ([]byte, error)) ([]byte, error) {
	fd := int(a.in.Fd())
	state, err := term.GetState(fd)
	if err != nil {
		return nil, err
	}
	fmt.Fprintf(a.err, "%s (it is not shown): ", text.Block(prompt))
	defer fmt.Fprintln(a.err)
	secret, err := awaitInput(ctx, func() ([]byte, error) { return read(fd) })
	// An interrupted read has left the echo off.
	return secret, errors.Join(err, term.Restore(fd, state))
}
