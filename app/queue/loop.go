package queue

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"agentbox/app/box"
	"agentbox/internal/store"
	"agentbox/internal/text"
)

// Outcome is how a run of a loop has ended.
type Outcome struct {
	Complete bool
	Summary  string
}

// looping is true from when a loop is queued until it ends.
func (f Queue) looping(b store.Box) bool {
	return loopQueued(b) || b.Loop != nil && b.Loop.Open && f.Store.Busy(b.ID, store.Work)
}

func loopQueued(b store.Box) bool {
	return slices.ContainsFunc(b.Outbox, func(m store.Message) bool { return m.Loop })
}

func underWay(b store.Box) error {
	return fmt.Errorf("the loop of box %s is under way\n`agentbox status %[1]s --tasks` shows how far it has come", b.Name)
}

// LastLoop finds the newest box of a project whose loop is accepted by wanted.
func LastLoop(state store.Store, project string, wanted func(store.Box) bool) (store.Box, bool) {
	boxes, _ := state.List() // A loop whose record cannot be read cannot be resumed.
	for _, b := range slices.Backward(boxes) {
		if b.Project == project && b.Loop != nil && wanted(b) {
			return b, true
		}
	}
	return store.Box{}, false
}

// renew gives a loop a new run, with its old limits unless there are others.
func (f Queue) renew(b store.Box, limits *Limits) error {
	if f.looping(b) {
		return underWay(b)
	}
	plan, err := LoadPlan(f.Store, b)
	if err != nil {
		return err
	}
	plan.Spent = (Limits{})
	if limits != nil {
		plan.Limits = *limits
	}
	return SavePlan(f.Store, b.ID, plan)
}

// QueueLoop resumes a box's loop through the queue.
func (f Queue) QueueLoop(ctx context.Context, b store.Box, limits *Limits) error {
	if err := f.renew(b, limits); err != nil {
		return err
	}
	return f.post(ctx, b, store.Message{Loop: true}, "")
}

// AddLoop gives a new box its loop, and the agent for it.
func (f Queue) AddLoop(ctx context.Context, c *box.Connection, run box.Run, plan *Plan) error {
	if err := SavePlan(f.Store, c.Box.ID, plan); err != nil {
		return err
	}
	return c.SetLoop(ctx, run, plan.Title())
}

// Loop runs a box's loop in this process, from where it stands, and tells say what happens.
func (f Queue) Loop(ctx context.Context, c *box.Connection, limits Limits, say func(string)) (Outcome, error) {
	if err := f.renew(c.Box, &limits); err != nil {
		return Outcome{}, err
	}
	unlock, err := f.Store.Lock(ctx, c.Box.ID, store.Work)
	if err != nil {
		return Outcome{}, err
	}
	defer unlock()
	return f.runLoop(ctx, c, say)
}

// runLoop needs the box's lock. It fails only if it is interrupted.
func (f Queue) runLoop(ctx context.Context, c *box.Connection, say func(string)) (outcome Outcome, err error) {
	l := &looper{Queue: f, c: c, say: say}
	if l.plan, err = LoadPlan(f.Store, c.Box); err != nil {
		return outcome, err
	}
	if l.run, err = f.RunOf(c.Box); err != nil {
		return outcome, err
	}
	_, err = f.Store.Update(ctx, c.Box.ID, func(b *store.Box) {
		b.Loop.Open = true
		b.Halt = nil
		b.Turn.Seen = false
		b.Agent.Interactive = false
	})
	if err != nil {
		return outcome, err
	}
	// An agent of a run that was killed may still be at work.
	if err := errors.Join(c.Quiesce(ctx), l.publish(ctx)); err != nil {
		return outcome, err
	}
	why, err := l.loop(ctx)
	if err != nil {
		return outcome, err
	}
	outcome = Outcome{Complete: l.plan.Complete(), Summary: fmt.Sprintf("%s, after %s.", l.plan.Tally(), text.Count(l.plan.Iterations, "iteration"))}
	state := Done
	if !outcome.Complete {
		state = Failed
		outcome.Summary = why + " " + outcome.Summary
	}
	if err := c.SyncTurn(ctx); err != nil {
		return outcome, err
	}
	_, err = f.Store.Update(ctx, c.Box.ID, func(b *store.Box) {
		b.Loop.Open = false
		b.Loop.Complete = outcome.Complete
		b.Turn.End(state, outcome.Summary+"\n\n"+l.plan.Setback)
	})
	return outcome, err
}

// RunLoop runs a box's loop in this process.
func RunLoop(ctx context.Context, host *box.Host, c *box.Connection, limits Limits, say func(string)) (Outcome, error) {
	return New(host).Loop(ctx, c, limits, say)
}

// loop iterates until it has to stop, and says why.
func (l *looper) loop(ctx context.Context) (why string, err error) {
	for {
		b, err := l.get(l.c.Box)
		if err != nil {
			return "", err
		}
		if stop, why := shouldStop(l.plan, b.Halt, l.agentErrors); stop {
			return why, nil
		}
		if err := l.iterate(ctx, nextStep(l.plan.Steps)); err != nil {
			return "", err
		}
	}
}
