package box

import (
	"context"
	"errors"
	"sync"
	"time"

	"agentbox/internal/store"
	"agentbox/provider"
)

// startMachine makes the box's machine and reaches its guest. If the machine can have no firewall, it gets no route.
func (c *creation) startMachine(ctx context.Context, spec provider.Spec) error {
	err := c.createAndDial(ctx, c.withNetwork(spec))
	if !errors.Is(err, provider.ErrNoFirewall) {
		return err
	}
	c.Notice("This box goes through the proxy, as on %s, so only programs that use HTTP_PROXY reach the internet. It can have %v\n"+
		"--network lan gives a box a route of its own, which also leads to your LAN and the host.", fallbackProvider, err)
	if err := errors.Join(c.Relay.Release(ctx, spec.ID), c.provider.Destroy(ctx, spec.ID)); err != nil {
		return err
	}
	if _, err := c.Store.Update(ctx, spec.ID, func(box *store.Box) { box.Offline = true }); err != nil {
		return err
	}
	c.box.Offline = true
	return c.createAndDial(ctx, c.withNetwork(spec))
}

// createAndDial dials as soon as the provider says that it may.
func (c *creation) createAndDial(ctx context.Context, spec provider.Spec) error {
	dialCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	var dialling sync.WaitGroup
	var dialErr error
	spec.Dialable = sync.OnceFunc(func() {
		dialling.Go(func() { c.client, dialErr = c.Relay.Dial(dialCtx, spec.ID) })
	})

	err := c.provider.Create(ctx, spec)
	rented := c.provider.Traits().Rented
	if err != nil && rented && ctx.Err() != nil {
		time.Sleep(patience(c.provider).inFlight)
	}
	c.made = c.made || rented || !errors.Is(err, provider.ErrUnavailable)
	if err != nil {
		cancel()
		dialling.Wait()
		if c.client != nil {
			_ = c.client.Close()
			c.client = nil
		}
		return err
	}
	spec.Dialable()
	dialling.Wait()
	if dialErr != nil {
		return explainSilence(ctx, c.provider, c.box, dialErr)
	}
	return nil
}
