package box

import (
	"context"
	"fmt"
	"io"

	"agentbox/internal/link"
	"agentbox/internal/store"
	"agentbox/teleport/work"
)

// Connection is a running box, and an open stream to it.
type Connection struct {
	host   *Host
	Box    store.Box
	Client *link.Client
}

// Close ends the stream. The box runs on.
func (c *Connection) Close() error { return c.Client.Close() }

// ExplainLoss says why the link has ended under a command.
func (c *Connection) ExplainLoss() error {
	box, err := c.host.Store.Get(c.Box.ID)
	switch {
	case err != nil, box.State == store.Saved:
		return fmt.Errorf("box %s was destroyed", c.Box.Name)
	case box.State != store.Running:
		return fmt.Errorf("box %s was %s\n`agentbox attach %[1]s` wakes it", box.Name, box.State)
	}
	return fmt.Errorf("the link to box %s was lost\n`agentbox attach %[1]s` returns to it", box.Name)
}

func (h *Host) dial(ctx context.Context, box store.Box) (*Connection, error) {
	client, err := h.Relay.Dial(ctx, box.ID)
	if err != nil {
		return nil, err
	}
	return &Connection{host: h, Box: box, Client: client}, nil
}

func (c *Connection) update(ctx context.Context, change func(*store.Box)) error {
	box, err := c.host.Store.Update(ctx, c.Box.ID, change)
	if err == nil {
		c.Box = box
	}
	return err
}

// JoinSSH connects in and out to the box's SSH server, until either side or ctx ends.
func (c *Connection) JoinSSH(ctx context.Context, in io.Reader, out io.Writer) error {
	stream, err := c.host.Relay.Stream(ctx, c.Box.ID)
	if err != nil {
		return err
	}
	defer stream.Close()
	// ssh reports a broken connection itself, and hangs up on this process when it has finished.
	ended := make(chan struct{}, 2)
	go func() { _, _ = io.Copy(stream, in); ended <- struct{}{} }()
	go func() { _, _ = io.Copy(out, stream); ended <- struct{}{} }()
	select {
	case <-ended:
	case <-ctx.Done():
	}
	return nil
}

// Work reads and commits the box's work.
func (c *Connection) Work() work.Live {
	return work.Live{Lander: c.host.Lander(), Client: c.Client, Box: &c.Box}
}
