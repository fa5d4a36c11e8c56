package box

import (
	"context"
	"errors"
	"io"

	"agentbox/internal/guestapi"
	"agentbox/internal/link"
)

// Reload applies the box's agentbox.yaml by difference, without waiting for any unit.
func (c *Connection) Reload(ctx context.Context) error {
	_, err := guestapi.Reload.Call(ctx, c.Client, link.None{})
	return err
}

// Supervision gives the box's units, and what is wrong with its agentbox.yaml.
func (c *Connection) Supervision(ctx context.Context) (guestapi.Supervision, error) {
	return guestapi.Units.Call(ctx, c.Client, link.None{})
}

// Units lists the box's tasks, then its services.
func (c *Connection) Units(ctx context.Context) ([]guestapi.Unit, error) {
	supervision, err := c.Supervision(ctx)
	return supervision.Units, err
}

// Wait returns once the units, or all that are meant to run, are done or ready. Its error names what
// failed, with the last lines of its log. Ending ctx ends the connection too.
func (c *Connection) Wait(ctx context.Context, units ...string) error {
	return c.WaitAtMost(ctx, guestapi.WaitRequest{Units: units})
}

// WaitAtMost is Wait with a time limit, after which its error says what each unit is still doing.
func (c *Connection) WaitAtMost(ctx context.Context, request guestapi.WaitRequest) error {
	late, err := guestapi.Wait.Call(ctx, c.Client, request)
	if late != "" {
		return errors.New(late)
	}
	return c.explained(err)
}

// Restart stops a service and starts it again. With no name, it does so to all that are meant to run.
func (c *Connection) Restart(ctx context.Context, service string) error {
	_, err := guestapi.Steer.Call(ctx, c.Client, guestapi.UnitAction{Action: guestapi.Restart, Unit: service})
	return err
}

// Logs copies a unit's log to out, as the box wrote it.
func (c *Connection) Logs(ctx context.Context, request guestapi.LogRequest, out io.Writer) error {
	_, err := guestapi.Logs.Stream(ctx, c.Client, request, func(stream io.ReadWriteCloser) error {
		_, err := io.Copy(out, stream)
		return err
	})
	return c.explained(err)
}

func (c *Connection) explained(err error) error {
	if errors.Is(err, link.ErrLost) {
		return c.ExplainLoss()
	}
	return err
}
