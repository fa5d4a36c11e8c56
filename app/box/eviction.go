package box

import (
	"context"
	"fmt"
	"slices"
	"time"

	"agentbox/internal/guestapi"
	"agentbox/internal/store"
	"agentbox/provider"
)

// A machine that is taken away maxEvictions times within evictionWindow is left stopped.
const (
	maxEvictions   = 5
	evictionWindow = 15 * time.Minute
)

// recoverEvicted brings back a machine that its cluster has taken away, and its agent. The caller holds the box's lifecycle lock.
func (l Lifecycle) recoverEvicted(ctx context.Context, box store.Box, p provider.Provider, state provider.State) (*Connection, error) {
	unlock, err := l.host.Store.Lock(ctx, box.ID, store.Restart)
	if err != nil {
		return nil, err
	}
	defer unlock()
	c, err := l.wake(ctx, box, p, state)
	if err != nil || box.Agent == nil || !box.Agent.Interactive {
		return c, err
	}
	// With no conversation to carry on, the turn has failed, and the inbox says so.
	run, err := c.Agent().lastRun(ctx)
	if err == nil && run.Conversation.ID != "" {
		if box.Turn.UnderWay() {
			run.Prompt = fmt.Sprintf(carryOnPrompt, "the cluster took its machine away")
		}
		if err = c.Agent().Start(ctx, run); err == nil {
			err = c.Agent().SyncTurn(ctx)
		}
	}
	if err != nil {
		l.host.Notice("The agent of box %s was not resumed: %v", box.Name, err)
	}
	return c, nil
}

// bringBack does that unasked, unless it keeps being needed.
func (w *watch) bringBack(ctx context.Context, box store.Box) error {
	w.evictions = slices.DeleteFunc(w.evictions, func(at time.Time) bool { return time.Since(at) > evictionWindow })
	w.evictions = append(w.evictions, time.Now())
	if len(w.evictions) > maxEvictions {
		return w.giveUp(ctx)
	}
	// A box that the user has just stopped is not to be woken.
	return w.host.Lifecycle().withMachine(ctx, box, func(box store.Box, p provider.Provider, state provider.State) error {
		if box.State != provider.Running || state == provider.Running {
			return nil
		}
		c, err := w.host.Lifecycle().recoverEvicted(ctx, box, p, state)
		if err != nil {
			return err
		}
		_ = c.Close()
		return nil
	})
}

// giveUp leaves the box stopped, unless a command has just brought it back.
func (w *watch) giveUp(ctx context.Context) error {
	_, unlock, err := w.host.Store.Hold(ctx, w.id, store.Lifecycle)
	if err != nil {
		return err
	}
	defer unlock()
	if !w.hasEnded(ctx) {
		return nil
	}
	_, err = w.host.Store.Update(ctx, w.id, func(box *store.Box) {
		box.State = provider.Stopped
		box.Turn.End(guestapi.Broken, "Its machine keeps ending, or cannot start. `agentbox start "+box.Name+"` tries again, and says why not.")
	})
	return err
}
