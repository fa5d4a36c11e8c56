package box

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"agentbox/internal/link"
	"agentbox/internal/store"
)

const jobStopTimeout = 5 * time.Second

// countingWriter counts the bytes written, and calls failed when a write fails.
type countingWriter struct {
	io.Writer
	n      int64
	failed func(error)
}

func (c *countingWriter) Write(p []byte) (int, error) {
	n, err := c.Writer.Write(p)
	c.n += int64(n)
	if err != nil {
		c.failed(err)
	}
	return n, err
}

// RunJob runs a command that keeps running when the link is lost, and resumes its output after a reconnect.
// The command is stopped when ctx ends, or when stdout or stderr cannot be written.
func (c *Connection) RunJob(ctx context.Context, command link.Command, stdin io.Reader, stdout, stderr io.Writer) (code int, err error) {
	job := []string{link.GuestName, "job", store.NewID()}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	// Otherwise a closed pipe would kill this process, and leave the command running.
	brokenPipes := make(chan os.Signal, 1)
	signal.Notify(brokenPipes, syscall.SIGPIPE)
	defer signal.Stop(brokenPipes)
	out := &countingWriter{Writer: stdout, failed: fail}
	errOut := &countingWriter{Writer: stderr, failed: fail}
	command.Args = slices.Concat(job, []string{"--"}, command.Args)
	for {
		code, err = c.Client.Run(ctx, command, stdin, out, errOut)
		if !errors.Is(err, link.ErrLost) {
			break
		}
		if err = c.reconnectJob(ctx); err != nil {
			break
		}
		command.Args = slices.Concat(job, []string{fmt.Sprintf("--from=%d,%d", out.n, errOut.n)})
		stdin = nil
	}
	if err == nil && (out.n > 0 || errOut.n > 0) {
		// If this fails, the box deletes the output when it next restarts.
		_ = c.run(ctx, link.Command{Args: append(job, "--discard")}, nil, nil)
	}
	if err == nil && code != 0 {
		err = c.ExplainExit(ctx)
	}
	if ctx.Err() == nil {
		return code, err
	}
	stopping, cancel := context.WithTimeout(context.WithoutCancel(ctx), jobStopTimeout)
	defer cancel()
	if err = c.reconnectJob(stopping); err == nil {
		err = c.run(stopping, link.Command{Args: append(job, "--stop")}, nil, nil)
	}
	if err != nil {
		c.host.Notice("It may still be running in %s: %v", c.Box.Name, err)
	}
	return 0, context.Cause(ctx)
}
