package box

import (
	"context"
	"errors"
	"slices"
	"time"

	"agentbox/internal/guestapi"
	"agentbox/internal/link"
	"agentbox/internal/store"
)

// SyncTurn records where the box's agent stands. The commits of a turn land before its end is recorded.
func (h *Host) SyncTurn(ctx context.Context, id string, client *link.Client) (store.Box, error) {
	turn, err := guestapi.CurrentTurn.Call(ctx, client, link.None{})
	if err != nil {
		return store.Box{}, err
	}
	box, err := h.Store.Get(id)
	if err != nil || turn.Serial <= box.Turn.Serial {
		return box, err
	}
	turn = turn.Clipped()
	if turn.State != guestapi.Working {
		if _, err := h.Land(ctx, id, client); err != nil {
			return box, err
		}
	}
	return h.Store.Update(ctx, id, func(box *store.Box) {
		if turn.Serial > box.Turn.Serial {
			box.Turn = store.Turn{Turn: turn, Since: time.Now()}
		}
	})
}

// SyncTurn does that now, rather than in a moment.
func (c *Connection) SyncTurn(ctx context.Context) error {
	box, err := c.host.SyncTurn(ctx, c.Box.ID, c.Client)
	if err == nil {
		c.Box = box
	}
	return err
}

// Deliver gives the box's agent a message now, and starts or resumes the agent if it is not open.
// The last message that was delivered is not delivered again.
func (c *Connection) Deliver(ctx context.Context, message store.Message, letter store.MessageBody) error {
	name := c.Box.Agent.Name
	if _, err := guestapi.CloseEnded.Call(ctx, c.Client, name); err != nil {
		return err
	}
	running, err := c.Sessions(ctx)
	switch {
	case err != nil:
	case slices.Contains(running, name):
		err = post(ctx, c.Client, guestapi.Tell, guestapi.Message{ID: message.ID, Session: name, Text: letter.Text, Approves: message.Approves})
	case message.Approves != 0:
		err = errors.New("the agent that asked for permission has ended")
	default:
		var run Run
		if run, err = c.lastRun(ctx); err == nil {
			run.Prompt = letter.Text
			run.Args = letter.Args
			run.message = message.ID
			err = c.StartAgent(ctx, run)
		}
	}
	if err != nil {
		return err
	}
	return c.SyncTurn(ctx)
}
