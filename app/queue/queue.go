package queue

import (
	"context"
	"errors"
	"fmt"
	"time"

	"agentbox/app/box"
	"agentbox/internal/store"
)

// maxWaiting bounds the tasks that have not started, since each keeps a copy of its checkout.
const maxWaiting = 500

// Task is work for the queue: a prompt, or a loop.
type Task struct {
	Prompt string
	Loop   *Plan
	// Delegated is set if an agent files it.
	Delegated bool
}

// Order is a task's box as a front end with no flags asks for it. What is empty is left to the user's settings.
type Order struct {
	Project, Agent, Model, Name, Provider, Priority string
	// Loop asks for a plan: on Goal, or else on the task list in PRD.
	Loop      bool
	Goal, PRD string
	Limits    Limits
}

// Planner completes an Order, and asks the user nothing.
type Planner func(context.Context, Order) (box.CreateOptions, *Plan, error)

// Add queues a task for the agent of options.For, from the checkout as it is now.
func (f Queue) Add(ctx context.Context, options box.CreateOptions, task Task) (store.Box, error) {
	if task.Loop == nil {
		if err := CheckMessage(task.Prompt); err != nil {
			return store.Box{}, err
		}
	}
	boxes, _ := f.Store.List() // A record that cannot be read holds no task that will start.
	waiting := 0
	for _, b := range boxes {
		if b.State == store.Queued {
			waiting++
		}
	}
	if waiting >= maxWaiting {
		return store.Box{}, fmt.Errorf("%d tasks are waiting to start, which is the most that the queue holds", waiting)
	}
	return f.Enqueue(ctx, options, func(id string) (record store.Fleet, err error) {
		message := store.Message{ID: store.NewID(), Queued: time.Now(), Loop: task.Loop != nil}
		record.Task = &store.Task{Title: firstLine(task.Prompt), Delegated: task.Delegated}
		record.Outbox = []store.Message{message}
		if task.Loop == nil {
			return record, f.writeMessageBody(id, message, task.Prompt, options.For.Args)
		}
		record.Task.Title, record.Loop = task.Loop.Title(), &store.Loop{Title: task.Loop.Title()}
		return record, SavePlan(f.Store, id, task.Loop)
	})
}

// Listed is true of the boxes that the queue shows.
func Listed(r Report) bool { return r.Box.Task != nil && !r.Box.Task.Cleared || r.Messages > 0 }

// Cancel takes a box's work off the queue. A task that has not started goes without a trace.
// Otherwise its agent is stopped, and the box stays with all that it has done.
func (f Queue) Cancel(ctx context.Context, id string) (kept bool, err error) {
	var dropped []store.Message
	b, err := f.Store.Update(ctx, id, func(b *store.Box) {
		dropped = b.Outbox
		b.Outbox = nil
		b.Halt = nil
		b.Turn.Seen = true
		if b.Task != nil {
			b.Task.Cleared = true
		}
	})
	if err != nil {
		return false, err
	}
	if b.Task != nil && (b.State == store.Queued || b.State == store.Creating) {
		_, err := f.Destroy(ctx, b, false)
		return false, err
	}
	for _, message := range dropped {
		err = errors.Join(err, f.Store.RemoveDocument(id, letterName(message)))
	}
	if b.Turn.State == Working || b.Turn.Dialog != "" || f.Store.Busy(id, store.Work) {
		err = errors.Join(err, f.Stop(ctx, b), f.Store.Await(ctx, id, store.Work), f.Dismiss(ctx, id))
	}
	return true, err
}

// Clear takes a task that has ended off the queue's list. Its box stays.
func (f Queue) Clear(ctx context.Context, id string) error {
	_, err := f.Store.Update(ctx, id, func(b *store.Box) {
		if b.Task != nil {
			b.Task.Cleared = true
		}
	})
	return err
}
