package box

import (
	"context"
	"fmt"
	"time"

	"agentbox/internal/agent"
	"agentbox/internal/store"
	"agentbox/provider"
)

// worksWithoutHost reports whether an agent calls its model itself, and so can go on while the host is away.
func worksWithoutHost(last *store.Agent) bool {
	if last == nil {
		return false
	}
	_, err := agent.Find(last.Name)
	isCustom := err != nil
	return last.DirectModel || isCustom
}

// autoStopAfter is how long a machine may bill once the host has gone away, or zero for no limit.
func autoStopAfter(last *store.Agent, idleLimit time.Duration) time.Duration {
	if idleLimit == 0 || worksWithoutHost(last) {
		return 0
	}
	return max(provider.DefaultAutoStop, idleLimit)
}

// updateAutoStop tells a vendor that can stop an unattended machine when to do so.
func updateAutoStop(ctx context.Context, h *Host, id string) error {
	box, err := h.Store.Get(id)
	if err != nil {
		return err
	}
	p, err := h.Providers.ForBox(ctx, box)
	if err != nil {
		return err
	}
	stopper, ok := p.(provider.AutoStopper)
	if !ok {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	if err := stopper.SetAutoStop(ctx, box.ID, autoStopAfter(box.Agent, idleLimit(h.Store, box, p))); err != nil {
		return fmt.Errorf("tell %s when to stop box %s: %w", box.Provider, box.Name, err)
	}
	return nil
}
