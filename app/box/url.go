package box

import (
	"context"
	"fmt"
	"slices"

	"agentbox/internal/guestapi"
)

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
