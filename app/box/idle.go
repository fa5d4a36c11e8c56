package box

import (
	"context"
	"errors"
	"time"

	"agentbox/internal/agent"
	"agentbox/internal/guestapi"
	"agentbox/internal/store"
	"agentbox/provider"
	"agentbox/schema"
)

// Activity asks the box what it is doing.
func (a Agent) Activity(ctx context.Context) (guestapi.Activity, error) {
	var request guestapi.IdleRequest
	if last := a.conn.Box.Agent; last != nil && last.Headless {
		request.Headless = last.Name
	} else if last != nil {
		if _, err := agent.Find(last.Name); err != nil {
			request.Unfamiliar = last.Name
		}
	}
	return guestapi.Idleness.Call(ctx, a.conn.Client, request)
}

// rests is true where rest saves money, and for a task on the user's own machines, of which there may be many.
func rests(box store.Box, p provider.Provider) bool {
	traits := p.Traits()
	return traits.RestSaves || box.Task != nil && !traits.Rented
}

// idleLimit is how long the box may be idle before it is put to rest, or zero for ever.
func idleLimit(state store.Store, box store.Box, p provider.Provider) time.Duration {
	settings, err := schema.LoadSettings(state.Path(), box.Project, nil)
	if err != nil {
		// A slip in the user's settings must not keep a machine billing.
		settings = schema.BuiltIn()
	}
	if !settings.AutoPause || !rests(box, p) {
		return 0
	}
	return time.Duration(settings.IdleMinutes * float64(time.Minute))
}

// idle is the time for which neither the box nor any command about it has done anything.
func (w *watch) idle(ctx context.Context, box store.Box) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	c, err := w.host.dial(ctx, box)
	if err != nil {
		return 0, err
	}
	defer c.Close()
	activity, err := c.Agent().Activity(ctx)
	if err != nil {
		return 0, err
	}
	w.activity = activity
	return max(0, min(activity.Idle, w.Unused())), nil
}

// doze puts the box to rest if, with its commits landed, it is still idle.
func (w *watch) doze(ctx context.Context, box store.Box, limit time.Duration) error {
	return w.host.Lifecycle().withMachine(ctx, box, func(box store.Box, p provider.Provider, state provider.State) error {
		if box.State != provider.Running || state != provider.Running {
			return errAtRest
		}
		w.host.Lifecycle().landBeforeSuspend(ctx, box, p)
		if idle, err := w.idle(ctx, box); err != nil || idle < limit {
			return err
		}
		return w.restIdle(ctx, box, p)
	})
}

// restIdle pauses the box, or stops it if it cannot pause, and notes what the next command is to resume.
func (w *watch) restIdle(ctx context.Context, box store.Box, p provider.Provider) error {
	hadAgent, _ := agentIn(box, w.activity)
	if _, err := w.host.Store.Update(ctx, box.ID, func(box *store.Box) { box.Idle = &store.Idle{Resume: hadAgent} }); err != nil {
		return err
	}
	err := provider.ErrUnsupported
	if pauser, ok := p.(provider.Pauser); ok {
		err = w.host.Lifecycle().suspendMachine(ctx, box, provider.Running, provider.Paused, pauser.Pause)
	}
	if errors.Is(err, provider.ErrUnsupported) {
		err = w.host.Lifecycle().suspendMachine(ctx, box, provider.Running, provider.Stopped, p.Stop)
	}
	if err != nil {
		_, undoErr := w.host.Lifecycle().setRunning(context.WithoutCancel(ctx), box)
		return errors.Join(err, undoErr)
	}
	return errAtRest
}
