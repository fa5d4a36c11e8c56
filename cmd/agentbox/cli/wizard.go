package cli

import (
	"context"
	"errors"
	"fmt"

	"agentbox/app"
	"agentbox/app/box"
)

var _ app.AgentViewer = (*console)(nil)

// ViewAgent attaches to the wizard's agent, above a line that says how to get back.
func (con *console) ViewAgent(ctx context.Context, c *box.Connection, hint string) (detached bool, err error) {
	key, err := attachPrefix(con, c.Box.Project)
	if err != nil {
		return false, err
	}
	way := fmt.Sprintf(" %s d leaves this screen.", key)
	if key == 0 {
		way = " Quit it to leave this screen."
	}
	if err := c.Agent().SetStatusLine(ctx, hint+way); err != nil {
		return false, err
	}
	result, err := showSession(ctx, con, c, c.Box.Agent.Name, key)
	if errors.Is(err, box.ErrSessionEnded) {
		return false, nil
	}
	return result.Detached, err
}
