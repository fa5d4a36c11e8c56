package box

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"agentbox/internal/link"
	"agentbox/internal/store"
	"agentbox/provider"
	"agentbox/relay"
)

const (
	minReconnectWait, maxReconnectWait = 100 * time.Millisecond, 2 * time.Second
	reconnectTimeout                   = 30 * time.Second
)

// ErrSessionEnded means that the box is back, without the session that the user was in.
var ErrSessionEnded = errors.New("the session has ended")

// Rejoin waits until it can replace c.Client, which has ended, with one that reaches session.
// It wakes no box and starts no relay, since the user may have put either to rest,
// and gives up on a box that is stopped or destroyed. It calls say with each new reason for waiting,
// beginning with the loss of the link if lost is set.
func (c *Connection) Rejoin(ctx context.Context, session string, lost bool, say func(string)) error {
	var said string
	// A relay that starts afresh has none of the user's keys; any other keeps those of the latest command.
	var freshRelay bool
	for wait := minReconnectWait; ; wait, lost = min(2*wait, maxReconnectWait), false {
		reason := fmt.Sprintf("The link to box %s was lost. Reconnecting.", c.Box.Name)
		switch box, err := c.host.Store.Get(c.Box.ID); {
		case err != nil && !errors.Is(err, store.ErrNotFound):
			return fmt.Errorf("read the record of box %s: %w", c.Box.Name, err)
		case err == nil && box.State == provider.Paused:
			reason = fmt.Sprintf("Box %s is paused. Waiting for `agentbox unpause %[1]s`.", box.Name)
		case err != nil || box.State != provider.Running:
			return c.ExplainLoss()
		case c.host.Store.Busy(box.ID, store.Restart):
			reason = fmt.Sprintf("Box %s is restarting. Waiting for it.", box.Name)
		case !lost:
			err := c.redial(ctx, session, freshRelay)
			if err == nil || errors.Is(err, ErrSessionEnded) {
				return err
			} else if errors.Is(err, relay.ErrNotRunning) {
				freshRelay = true
				reason = fmt.Sprintf("The relay is not running. Waiting for `agentbox start %s`.", box.Name)
			} else if refusal, ok := errors.AsType[*link.Refusal](err); ok {
				reason = fmt.Sprintf("Box %s cannot be reached: %v. Still trying.", box.Name, refusal)
			}
		}
		if reason != said && ctx.Err() == nil {
			say(reason)
			said = reason
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (c *Connection) redial(ctx context.Context, session string, handKeys bool) error {
	ctx, cancel := context.WithTimeout(ctx, reconnectTimeout)
	defer cancel()
	client, err := c.dialRunningRelay(ctx, handKeys)
	if err != nil {
		return err
	}
	c.Client = client
	running, err := c.Agent().Sessions(ctx)
	if err == nil && !slices.Contains(running, session) {
		err = ErrSessionEnded
	}
	if err != nil {
		return errors.Join(err, client.Close())
	}
	return nil
}

func (c *Connection) dialRunningRelay(ctx context.Context, handKeys bool) (*link.Client, error) {
	running := c.host.Relay
	running.Start = func() error { return relay.ErrNotRunning }
	if handKeys {
		return running.Dial(ctx, c.Box.ID)
	}
	stream, err := running.Stream(ctx, c.Box.ID)
	if err != nil {
		return nil, err
	}
	return link.NewClient(ctx, stream)
}
