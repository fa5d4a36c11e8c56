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

// restart runs interrupt, which may end the machine's processes. It then starts the machine, and resumes the agent
// if that was open in before. It does so even if interrupt fails, so it may return both a connection and an error.
func (m machine) restart(ctx context.Context, before guestapi.Activity, why string, interrupt func() error) (c *Connection, err error) {
	unlock, err := m.host.Store.Locks.Acquire(ctx, m.box.ID, store.Restart)
	if err != nil {
		return nil, err
	}
	defer unlock()
	interruptErr := interrupt()

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), providers.TimeoutsFor(m.provider).Machine)
	defer cancel()
	if m.state, err = m.provider.State(ctx, m.box.Machine()); err == nil {
		// The relay may not have noticed yet that its link is dead.
		err = m.host.Relay.Release(ctx, m.box.ID)
	}
	if err == nil {
		c, err = m.wake(ctx)
	}
	if err != nil {
		return nil, errors.Join(interruptErr, fmt.Errorf("%w\n`agentbox start %s` tries again", err, m.box.Name))
	}
	if open, working := agentActivity(m.box, before); working {
		c.Agent().resumeOrNotify(ctx, fmt.Sprintf(carryOnPrompt, why))
	} else if open {
		c.Agent().resumeOrNotify(ctx, "")
	}
	return c, errors.Join(interruptErr, c.Agent().SyncTurn(ctx))
}

// agentActivity reports whether the box's agent is open, and whether it is working.
func agentActivity(box store.Box, activity guestapi.Activity) (open, working bool) {
	if box.Agent == nil {
		return false, false
	}
	working, open = activity.Sessions[box.Agent.Name]
	return open || activity.Job, working || activity.Job
}

// recoverEvicted starts a machine that its cluster has evicted, and resumes its agent.
func (m machine) recoverEvicted(ctx context.Context) (*Connection, error) {
	unlock, err := m.host.Store.Locks.Acquire(ctx, m.box.ID, store.Restart)
	if err != nil {
		return nil, err
	}
	defer unlock()
	outOfMemory := m.killedForMemory(ctx)
	c, err := m.wake(ctx)
	if err == nil && outOfMemory {
		// The agent is not resumed, since it would most likely run out of memory again.
		if err := c.Agent().reportMachineKilled(ctx); err != nil {
			m.host.Notice("Box %s ran out of memory, which could not be recorded: %v", m.box.Name, err)
		}
		return c, nil
	}
	if err != nil || m.box.Agent == nil || !m.box.Agent.Interactive {
		return c, err
	}
	// With no conversation to resume, the turn has failed, and the inbox shows that.
	run, err := c.Agent().lastRun(ctx)
	if err == nil && run.Conversation.ID != "" {
		if m.box.Turn.UnderWay() {
			run.Prompt = fmt.Sprintf(carryOnPrompt, "the cluster took its machine away")
		}
		if err = c.Agent().Start(ctx, run); err == nil {
			err = c.Agent().SyncTurn(ctx)
		}
	}
	if err != nil {
		m.host.Notice(notResumedNotice, m.box.Name, err)
	}
	return c, nil
}

// killedForMemory reports whether a lack of memory has stopped the machine. If the provider cannot tell, it has not.
func (m machine) killedForMemory(ctx context.Context) bool {
	reporter, ok := m.provider.(provider.MemoryReporter)
	if !ok {
		return false
	}
	killed, err := reporter.KilledForMemory(ctx, m.box.Machine())
	return err == nil && killed
}

const notResumedNotice = "The agent of box %s was not resumed: %v"

// resumeOrNotify only prints a failure, since the box is useful without its agent.
func (a Agent) resumeOrNotify(ctx context.Context, prompt string) {
	if _, err := a.session(ctx, prompt); err != nil {
		a.conn.host.Notice(notResumedNotice, a.conn.Box.Name, err)
	}
}
