package box

import (
	"bytes"
	"context"
	"fmt"
	"io"

	"agentbox/internal/link"
)

// maxCaptured bounds a command's output that is held in memory.
const maxCaptured = 16 << 20

// capped is a buffer that a box cannot fill without end.
type capped struct{ content []byte }

func (c *capped) Write(p []byte) (int, error) {
	c.content = append(c.content, p[:min(len(p), maxCaptured-len(c.content))]...)
	return len(p), nil
}

// run runs a command in the box that has to succeed.
func (c *Connection) run(ctx context.Context, command link.Command, stdin io.Reader, stdout io.Writer) error {
	var stderr capped
	code, err := c.Client.Run(ctx, command, stdin, stdout, &stderr)
	if err == nil && code != 0 {
		err = fmt.Errorf("%s in the box exited with %d: %.2000s", command.Args[0], code, bytes.TrimSpace(stderr.content))
	}
	return err
}
