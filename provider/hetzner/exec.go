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
	"agentbox/provider/internal/cloud"
)

const (
	// maxOutput is how much of a script's output is kept.
	maxOutput = 1 << 20
)

// Run sends the script as standard input, so its commands find that input empty and cannot block on it.
func (d *driver) Run(ctx context.Context, id, script string) (string, error) {
	return d.run(ctx, id, `exec bash -c "$(cat)" 2>&1`, strings.NewReader(script))
}

// Upload never writes through a symbolic link that the box has put at the path.
func (d *driver) Upload(ctx context.Context, id, path string, content []byte) error {
	_, err := d.run(ctx, id, fmt.Sprintf("exec 2>&1; rm -f %s && set -C && cat >%[1]s", text.Quote(path)), bytes.NewReader(content))
	return err
}

func (d *driver) run(ctx context.Context, id, command string, input io.Reader) (string, error) {
	c, session, err := d.session(ctx, id)
	if err != nil {
		return "", err
	}
	output := text.Tail{Limit: maxOutput}
	session.Stdin = input
	session.Stdout = &output
	stopWatching := context.AfterFunc(ctx, func() { c.Close() })
	err = session.Run(command)
	session.Close()
	if !stopWatching() {
		return output.String(), context.Cause(ctx)
	}
	d.idle.put(id, c)
	if err != nil {
		return output.String(), fmt.Errorf("%w: %s", err, cloud.OutputTail(output.String()))
	}
	return output.String(), nil
}

func (d *driver) Open(ctx context.Context, id string, argv []string) (io.ReadWriteCloser, error) {
	c, session, err := d.session(ctx, id)
	if err != nil {
		return nil, err
	}
	input, inputErr := session.StdinPipe()
	output, outputErr := session.StdoutPipe()
	stopWatching := context.AfterFunc(ctx, func() { c.Close() })
	err = errors.Join(inputErr, outputErr, session.Start("exec "+text.Quote(argv...)))
	if !stopWatching() || err != nil {
		c.Close()
		return nil, fmt.Errorf("start a program on the server: %w", cmp.Or(context.Cause(ctx), err))
	}
	return struct {
		io.Reader
		io.Writer
		io.Closer
	}{Reader: output, Writer: input, Closer: c}, nil
}
