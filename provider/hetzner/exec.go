package hetzner

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"agentbox/internal/text"
)

const (
	// maxOutput is how much is kept of what a script prints, and maxComplaint how much of that an error shows.
	maxOutput    = 1 << 20
	maxComplaint = 2 << 10
)

// Run sends the script as input, which leaves none for its commands to wait for.
func (d *driver) Run(ctx context.Context, id, script string) (string, error) {
	return d.run(ctx, id, `exec bash -c "$(cat)" 2>&1`, strings.NewReader(script))
}

// Upload never writes through a link that the box has put in the way.
func (d *driver) Upload(ctx context.Context, id, path string, content []byte) error {
	_, err := d.run(ctx, id, fmt.Sprintf("exec 2>&1; rm -f %s && set -C && cat >%[1]s", text.Quote(path)), bytes.NewReader(content))
	return err
}

func (d *driver) run(ctx context.Context, id, command string, input io.Reader) (string, error) {
	c, session, err := d.session(ctx, id)
	if err != nil {
		return "", err
	}
	var output tail
	session.Stdin = input
	session.Stdout = &output
	keep := context.AfterFunc(ctx, func() { c.Close() })
	err = session.Run(command)
	session.Close()
	if !keep() {
		return string(output), context.Cause(ctx)
	}
	d.keepSpare(id, c)
	if err != nil {
		return string(output), fmt.Errorf("%w: %s", err, text.Block(string(bytes.TrimSpace(output.last(maxComplaint)))))
	}
	return string(output), nil
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	*t = append(t.last(maxOutput-min(len(p), maxOutput)), tail(p).last(maxOutput)...)
	return len(p), nil
}

func (t tail) last(n int) []byte { return t[max(0, len(t)-n):] }

func (d *driver) Open(ctx context.Context, id string, argv []string) (io.ReadWriteCloser, error) {
	c, session, err := d.session(ctx, id)
	if err != nil {
		return nil, err
	}
	input, inputErr := session.StdinPipe()
	output, outputErr := session.StdoutPipe()
	keep := context.AfterFunc(ctx, func() { c.Close() })
	err = errors.Join(inputErr, outputErr, session.Start("exec "+text.Quote(argv...)))
	if !keep() || err != nil {
		c.Close()
		return nil, fmt.Errorf("start a program on the server: %w", cmp.Or(context.Cause(ctx), err))
	}
	return struct {
		io.Reader
		io.Writer
		io.Closer
	}{Reader: output, Writer: input, Closer: c}, nil
}
