package box

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"agentbox/internal/link"
	"agentbox/internal/store"
	"agentbox/internal/wait"
	"agentbox/relay"
)

const (
	minReconnectWait = 100 * time.Millisecond
	// A user at a terminal may wait for hours, so Reconnect backs off further than a job or a forward does.
	maxSessionWait = 2 * time.Second
	maxCommandWait = 250 * time.Millisecond

	sessionDialTimeout  = 30 * time.Second
	jobReconnectTimeout = 5 * time.Minute
	forwardAttempts     = 21
)

// ErrSessionEnded means that the box is back, without the session that the user was in.
var ErrSessionEnded = errors.New("the session has ended")

// reconnect calls attempt with the box's present record, with back-off, for as long as attempt asks to retry.
// It gives up if the box is destroyed. No attempt wakes a box, since the user may have suspended it.
func (c *Connection) reconnect(ctx context.Context, maxWait time.Duration, attempt func(store.Box) (retry bool, err error)) error {
	for delay := minReconnectWait; ; delay = min(2*delay, maxWait) {
		box, err := c.host.Store.Get(c.Box.ID)
		if isDestroyed(box, err) {
			return c.ExplainLoss()
		} else if err != nil {
			return fmt.Errorf("read the record of box %s: %w", c.Box.Name, err)
		}
		if retry, err := attempt(box); !retry {
			return err
		}
		if err := wait.Sleep(ctx, delay); err != nil {
			return err
		}
	}
}

// redial replaces c.Client with a new stream through the given relay.
func (c *Connection) redial(ctx context.Context, through relay.Client) error {
	client, err := through.Dial(ctx, c.Box.ID)
	if err == nil {
		c.Client = client
	}
	return err
}

// Reconnect replaces c.Client, which has ended, once the box and its tmux session can be reached again. It starts
// no relay, and gives up on a stopped box. It calls notify with each new reason for waiting. If lost is set,
// it reports the loss of the link before it first dials.
func (c *Connection) Reconnect(ctx context.Context, session string, lost bool, notify func(string)) error {
	var lastReason string
	var newRelay bool
	return c.reconnect(ctx, maxSessionWait, func(box store.Box) (bool, error) {
		reason := fmt.Sprintf("The link to box %s was lost. Reconnecting.", box.Name)
		switch state := c.host.Store.StateOf(box); {
		case state == store.Paused:
			reason = fmt.Sprintf("Box %s is paused. Waiting for `agentbox unpause %[1]s`.", box.Name)
		case state == store.Restarting:
			reason = fmt.Sprintf("Box %s is restarting. Waiting for it.", box.Name)
		case state != store.Running:
			return false, c.ExplainLoss()
		case !lost:
			err := c.redialSession(ctx, session, newRelay)
			if err == nil || errors.Is(err, ErrSessionEnded) {
				return false, err
			} else if errors.Is(err, relay.ErrNotRunning) {
				newRelay = true
				reason = fmt.Sprintf("The relay is not running. Waiting for `agentbox start %s`.", box.Name)
			} else if refusal, ok := errors.AsType[*link.Refusal](err); ok {
				reason = fmt.Sprintf("Box %s cannot be reached: %v. Still trying.", box.Name, refusal)
			}
		}
		lost = false
		if reason != lastReason && ctx.Err() == nil {
			notify(reason)
			lastReason = reason
		}
		return true, nil
	})
}

// redialSession sends this process's environment only to a new relay, which has none of the user's keys.
// Any other relay keeps those of the latest command.
func (c *Connection) redialSession(ctx context.Context, session string, newRelay bool) error {
	ctx, cancel := context.WithTimeout(ctx, sessionDialTimeout)
	defer cancel()
	through := withoutStarting(c.host.Relay)
	through.OmitEnv = !newRelay
	if err := c.redial(ctx, through); err != nil {
		return err
	}
	running, err := c.Agent().Sessions(ctx)
	if err == nil && !slices.Contains(running, session) {
		err = ErrSessionEnded
	}
	if err != nil {
		_ = c.Close()
	}
	return err
}

// reconnectJob starts a relay if there is none, and waits for as long as the box is paused.
func (c *Connection) reconnectJob(ctx context.Context) error {
	_ = c.Close()
	deadline := time.Now().Add(jobReconnectTimeout)
	return c.reconnect(ctx, maxCommandWait, func(box store.Box) (bool, error) {
		if box.State == store.Paused {
			deadline = time.Now().Add(jobReconnectTimeout)
			return true, nil
		} else if box.State == store.Stopped || time.Now().After(deadline) {
			return false, c.ExplainLoss()
		}
		err := c.redial(ctx, c.host.Relay)
		return err != nil, err
	})
}

// reconnectForward also listens on the ports again. The box may need a moment to free its own.
func (c *Connection) reconnectForward(ctx context.Context, f Forwarding) (listeners []net.Listener, err error) {
	// Wait first, so that a relay that is being restarted is not taken for one that the user has stopped.
	if err := wait.Sleep(ctx, maxCommandWait); err != nil {
		return nil, err
	}
	attempts := 0
	err = c.reconnect(ctx, maxCommandWait, func(box store.Box) (bool, error) {
		if box.State != store.Running {
			return false, fmt.Errorf("box %s was %s\nRunning this command again wakes it", box.Name, box.State)
		}
		err := c.redial(ctx, withoutStarting(c.host.Relay))
		if errors.Is(err, relay.ErrNotRunning) {
			return false, errors.New("the relay was stopped\nRunning this command again starts it")
		} else if err == nil {
			if listeners, err = c.listen(f); err != nil {
				_ = c.Close()
			}
		}
		attempts++
		return err != nil && attempts < forwardAttempts, err
	})
	return listeners, err
}
