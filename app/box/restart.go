package box

import (
	"context"
	"errors"
	"fmt"

	"agentbox/app/box/providers"
	"agentbox/internal/guestapi"
	"agentbox/internal/store"
	"agentbox/provider"
)

const carryOnPrompt = "The box was restarted because %s. Its files are as they were and its services are starting again, " +
	"but any command that you were running has ended. Carry on with the work that was under way, or wait if there was none."

// restart runs interrupt, which may end the machine's processes, and then brings back the machine and
// the agent that it had before. It does so even if interrupt fails, so it may return both a connection and an error.
// The caller holds the box's lifecycle lock.
func (l Lifecycle) restart(ctx context.Context, box store.Box, p provider.Provider, before guestapi.Activity, why string, interrupt func() error) (*Connection, error) {
	unlock, err := l.host.Store.Lock(ctx, box.ID, store.Restart)
	if err != nil {
		return nil, err
	}
	defer unlock()
	interruptErr := interrupt()

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), providers.TimeoutsFor(p).Machine)
	defer cancel()
	state, err := p.State(ctx, box.ID)
	if err == nil {
		// The relay may not have noticed yet that its link is dead.
		err = l.host.Relay.Release(ctx, box.ID)
	}
	var c *Connection
	if err == nil {
		c, err = l.wake(ctx, box, p, state)
	}
	if err != nil {
		return nil, errors.Join(interruptErr, fmt.Errorf("%w\n`agentbox start %s` tries again", err, box.Name))
	}
	if running, working := agentIn(box, before); working {
		c.Agent().resumeOrNotify(ctx, fmt.Sprintf(carryOnPrompt, why))
	} else if running {
		c.Agent().resumeOrNotify(ctx, "")
	}
	return c, errors.Join(interruptErr, c.Agent().SyncTurn(ctx))
}

// agentIn finds the box's agent in a report of its activity.
func agentIn(box store.Box, activity guestapi.Activity) (running, working bool) {
	if box.Agent == nil {
		return false, false
	}
	working, running = activity.Sessions[box.Agent.Name]
	return running || activity.Job, working || activity.Job
}

// resumeOrNotify only mentions a failure, since the box is of use without its agent.
func (a Agent) resumeOrNotify(ctx context.Context, prompt string) {
	if _, err := a.session(ctx, prompt); err != nil {
		a.conn.host.Notice("The agent of box %s was not resumed: %v", a.conn.Box.Name, err)
	}
}

// owedAgent reports whether a box that is at rest had an agent which the user did not put to rest.
func owedAgent(box store.Box, p provider.Provider) bool {
	if box.Idle != nil {
		return box.Idle.Resume
	}
	return p.Traits().Rented && box.State == provider.Running && box.Agent != nil && box.Agent.Interactive
}
