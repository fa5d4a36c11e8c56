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
	"agentbox/provider"
)

const (
	rejoinPause   = 250 * time.Millisecond
	rejoinTimeout = 5 * time.Minute
	stopTimeout   = 5 * time.Second
)

// counted knows how much has been written to it, and reports a write that fails.
type counted struct {
	io.Writer
	n      int64
	failed func(error)
}

func (c *counted) Write(p []byte) (int, error) {
	n, err := c.Writer.Write(p)
	c.n += int64(n)
	if err != nil {
		c.failed(err)
	}
	return n, err
}

// RunJob runs a command that lives on when the link is lost, and picks its output up again where
// it left off. Ending ctx ends the command, and so does output that no one reads any more.
func (c *Connection) RunJob(ctx context.Context, command link.Command, stdin io.Reader, stdout, stderr io.Writer) (code int, err error) {
	job := []string{link.GuestName, "job", store.NewID()}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	// Otherwise a closed pipe would kill this process, and leave the command running.
	brokenPipes := make(chan os.Signal, 1)
	signal.Notify(brokenPipes, syscall.SIGPIPE)
	defer signal.Stop(brokenPipes)
	out := &counted{Writer: stdout, failed: fail}
	errOut := &counted{Writer: stderr, failed: fail}
	command.Args = slices.Concat(job, []string{"--"}, command.Args)
	for {
		code, err = c.Client.Run(ctx, command, stdin, out, errOut)
		if !errors.Is(err, link.ErrLost) {
			break
		}
		if err = c.rejoin(ctx); err != nil {
			break
		}
		command.Args = slices.Concat(job, []string{fmt.Sprintf("--from=%d,%d", out.n, errOut.n)})
		stdin = nil
	}
	if err == nil && out.n+errOut.n > 0 {
		// If this fails, the output goes after the box's next restart.
		_ = c.run(ctx, link.Command{Args: append(job, "--discard")}, nil, nil)
	}
	if ctx.Err() == nil {
		return code, err
	}
	stopping, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout)
	defer cancel()
	if err = c.rejoin(stopping); err == nil {
		err = c.run(stopping, link.Command{Args: append(job, "--stop")}, nil, nil)
	}
	if err != nil {
		c.host.Notice("It may still be running in %s: %v", c.Box.Name, err)
	}
	return 0, context.Cause(ctx)
}

// rejoin replaces a connection's stream. It waits out a pause, and wakes nothing.
func (c *Connection) rejoin(ctx context.Context) error {
	_ = c.Client.Close()
	for deadline := time.Now().Add(rejoinTimeout); time.Now().Before(deadline); time.Sleep(rejoinPause) {
		box, err := c.host.Store.Get(c.Box.ID)
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case err != nil || box.State == provider.Stopped:
			return c.ExplainLoss()
		case box.State == provider.Paused:
			deadline = time.Now().Add(rejoinTimeout)
		default:
			if client, err := c.host.Relay.Dial(ctx, box.ID); err == nil {
				c.Client = client
				return nil
			}
		}
	}
	return c.ExplainLoss()
}
