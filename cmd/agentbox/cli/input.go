package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/term"

	"agentbox/app"
	"agentbox/app/queue"
	"agentbox/internal/guestapi"
	"agentbox/internal/text"
)

// awaitInput lets a signal end a command that is waiting in read. The read itself cannot be cancelled, so its goroutine stays.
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

// confirm asks a question whose default answer is no.
func confirm(ctx context.Context, con *console, question string) (bool, error) {
	fmt.Fprintf(con.err, "%s [y/N] ", text.Block(question))
	answer, err := awaitInput(ctx, func() (string, error) {
		line, _ := bufio.NewReader(con.in).ReadString('\n') // The end of the input counts as no.
		return strings.ToLower(strings.TrimSpace(line)), nil
	})
	if err != nil {
		fmt.Fprintln(con.err)
	}
	return answer == "y" || answer == "yes", err
}

// askSecret shows a prompt, and calls read, which turns the terminal's echo off while it waits.
func askSecret(ctx context.Context, con *console, prompt string, read func(fd int) ([]byte, error)) ([]byte, error) {
	fd := int(con.in.Fd())
	state, err := term.GetState(fd)
	if err != nil {
		return nil, err
	}
	fmt.Fprintf(con.err, "%s (it is not shown): ", text.Block(prompt))
	defer fmt.Fprintln(con.err)
	secret, err := awaitInput(ctx, func() ([]byte, error) { return read(fd) })
	// An interrupted read has left the echo off.
	return secret, errors.Join(err, term.Restore(fd, state))
}

// readPrompt validates a prompt. It takes "-" for standard input.
func readPrompt(ctx context.Context, con *console, prompt string) (string, error) {
	if prompt == "-" {
		piped, err := awaitInput(ctx, func() ([]byte, error) { return text.Read(con.in, guestapi.MaxMessage) })
		if err != nil {
			return "", app.Invalidf("the prompt on standard input: %w", err)
		}
		prompt = strings.TrimSpace(string(piped))
	}
	if err := queue.CheckMessage(prompt); err != nil {
		return "", app.InputError{Err: err}
	}
	return prompt, nil
}
