package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"agentbox/app/box"
	"agentbox/app/queue"
	"agentbox/internal/store"
)

// maxDelegated limits the tasks that agents have queued and not destroyed.
const maxDelegated = 50

// Delegated is all that an agent on the host may do with boxes. It finds only the tasks that agents have queued,
// and has no way to approve anything or to set a priority.
type Delegated struct {
	app *App
	// queueing makes the count of tasks and the queueing of one more a single step.
	queueing sync.Mutex
}

// List returns the reports of the delegated tasks.
func (d *Delegated) List(ctx context.Context) ([]queue.Report, error) {
	return d.app.Tasks.Reports(ctx, func(r queue.Report) bool { return r.Box.Task != nil && r.Box.Task.Delegated })
}

// Find returns the report of the delegated task with a name.
func (d *Delegated) Find(ctx context.Context, name string) (queue.Report, error) {
	all, err := d.List(ctx)
	i := slices.IndexFunc(all, func(r queue.Report) bool { return strings.EqualFold(r.Name, name) })
	if i < 0 {
		return queue.Report{}, cmp.Or(err, fmt.Errorf("no delegated task is named %q: list_tasks shows them", name))
	}
	return all[i], nil
}

// Queue queues a task, unless there are too many. It returns the task's report too.
func (d *Delegated) Queue(ctx context.Context, ui UI, request Request, task Task) (queue.Report, Queued, error) {
	d.queueing.Lock()
	defer d.queueing.Unlock()
	if all, err := d.List(ctx); err != nil || len(all) >= maxDelegated {
		return queue.Report{}, Queued{}, cmp.Or(err, fmt.Errorf("there are %d delegated tasks, which is the limit: destroy some first", len(all)))
	}
	task.Delegated = true
	queued, err := d.app.Queue(ctx, NoticesOnly(ui), request, task)
	if err != nil {
		return queue.Report{}, Queued{}, err
	}
	r, err := d.app.Tasks.Report(ctx, queued.Boxes[0])
	return r, queued, err
}

// Wait returns a task's report once it is done, has failed or needs an answer, or else at the timeout.
func (d *Delegated) Wait(ctx context.Context, name string, timeout time.Duration) (queue.Report, error) {
	r, err := d.Find(ctx, name)
	if err != nil {
		return r, err
	}
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if _, err := d.app.Tasks.Await(limited, r.Box, queue.Report.Settled); err != nil && limited.Err() == nil {
		return r, err
	}
	return d.app.Tasks.Report(ctx, r.Box)
}

// Diff returns the start of a task's changes.
func (d *Delegated) Diff(ctx context.Context, name string, stat bool) (diff string, err error) {
	r, err := d.Find(ctx, name)
	if err == nil {
		diff, _, err = d.app.Work.Diff(ctx, r.Box, stat)
	}
	return diff, err
}

// Send queues a message for a task's agent. It refuses a task that a limit has stopped, since a message would lift the stop.
func (d *Delegated) Send(ctx context.Context, name, message string) (queue.Report, error) {
	r, err := d.Find(ctx, name)
	if err != nil {
		return r, err
	}
	if halt := r.Box.Halt; halt != nil && halt.Kind != store.Undelivered {
		return r, errors.New("only the user can let it go on: " + halt.Reason)
	}
	if err := d.app.Tasks.Send(ctx, r.Box, message); err != nil {
		return r, err
	}
	return d.app.Tasks.Report(ctx, r.Box)
}

// Destroy saves a task's work and removes its box.
func (d *Delegated) Destroy(ctx context.Context, name string) (box.DestroyResult, error) {
	r, err := d.Find(ctx, name)
	if err != nil {
		return box.DestroyResult{}, err
	}
	return d.app.Lifecycle.Destroy(ctx, r.Box, false)
}
