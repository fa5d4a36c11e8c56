package box

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"agentbox/internal/guestapi"
	"agentbox/internal/link"
)

// Services controls the tasks and services of the box's agentbox.yaml.
type Services struct{ conn *Connection }

// Services controls the tasks and services of the box's agentbox.yaml.
func (c *Connection) Services() Services { return Services{conn: c} }

// Reload applies the changes in the box's agentbox.yaml, without waiting for any unit.
func (s Services) Reload(ctx context.Context) error {
	_, err := guestapi.Reload.Call(ctx, s.conn.Client, link.None{})
	return err
}

// Status returns the box's units, and any errors in its agentbox.yaml.
func (s Services) Status(ctx context.Context) (guestapi.Supervision, error) {
	return guestapi.Units.Call(ctx, s.conn.Client, link.None{})
}

// Units lists the box's tasks, then its services.
func (s Services) Units(ctx context.Context) ([]guestapi.Unit, error) {
	supervision, err := s.Status(ctx)
	return supervision.Units, err
}

// WaitAtMost returns once the units, or all that are meant to run, are done or ready. Its error names what failed, with
// the last lines of its log, or what each unit is still doing when time runs out. Ending ctx ends the connection too.
func (s Services) WaitAtMost(ctx context.Context, request guestapi.WaitRequest) error {
	late, err := guestapi.Wait.Call(ctx, s.conn.Client, request)
	if late != "" {
		err = errors.New(late)
	}
	if err == nil || errors.Is(err, link.ErrLost) {
		return s.explain(err)
	}
	return withEnvHint(ctx, s.conn, err)
}

// Restart stops a service and starts it again. With no name, it does so to all that are meant to run.
func (s Services) Restart(ctx context.Context, service string) error {
	_, err := guestapi.ControlUnit.Call(ctx, s.conn.Client, guestapi.UnitAction{Action: guestapi.Restart, Unit: service})
	return err
}

// Logs copies a unit's log to out, as the box wrote it.
func (s Services) Logs(ctx context.Context, request guestapi.LogRequest, out io.Writer) error {
	_, err := guestapi.Logs.Stream(ctx, s.conn.Client, request, func(stream io.ReadWriteCloser) error {
		_, err := io.Copy(out, stream)
		return err
	})
	return s.explain(err)
}

// explain replaces the error of a lost link with its reason.
func (s Services) explain(err error) error {
	if errors.Is(err, link.ErrLost) {
		return s.conn.ExplainLoss()
	}
	return err
}

// URL is where the host's browser finds a port of the box. Port 0 means the exposed service,
// whichever that is at the time of each request.
func (s Services) URL(ctx context.Context, port int) (string, error) {
	if port == 0 {
		units, err := s.Units(ctx)
		if err != nil {
			return "", err
		}
		if !slices.ContainsFunc(units, func(unit guestapi.Unit) bool { return unit.Port != 0 }) {
			return "", fmt.Errorf("box %s exposes no service\nGive one `expose:` in agentbox.yaml, or run `agentbox url %[1]s --port PORT`", s.conn.Box.Name)
		}
	}
	return s.conn.host.Relay.Preview(ctx, s.conn.Box.ID, port)
}
