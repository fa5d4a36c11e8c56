package box

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"agentbox/internal/agent"
	"agentbox/internal/ondisk"
	"agentbox/internal/store"
	"agentbox/provider"
	"agentbox/teleport"
)

const planDocument = "queued/order"

// storedPlan is all that is needed to make a queued box, besides its record.
type storedPlan struct {
	Version int                     `json:"version"`
	Machine provider.Spec           `json:"machine"`
	Capture *teleport.StoredCapture `json:"capture"`
	// Carry is the path of the archive of the carried files, if there are any.
	Carry     string `json:"carry,omitempty"`
	Supervise bool   `json:"supervise,omitempty"`
}

func queuedDir(state store.Store, id string) string { return state.Path("work", id, "queued") }

// Enqueue records a box for Dequeue to make, from the project as it is now. storeTask writes the task and returns its part of the record.
func Enqueue(ctx context.Context, h *Host, options CreateOptions, storeTask func(id string) (store.QueueState, error)) (box store.Box, err error) {
	c, err := plan(ctx, h, options)
	if err != nil {
		return box, err
	}
	unlock, err := c.record(ctx)
	if err != nil {
		return box, err
	}
	defer unlock()
	var task store.QueueState
	if err = c.storePlan(ctx); err == nil {
		task, err = storeTask(c.box.ID)
	}
	if err == nil {
		box, err = h.Store.Apply(ctx, c.box.ID, store.TaskStored, func(box *store.Box) {
			box.QueueState = task
			box.Budget = c.box.Budget
			box.Priority = c.box.Priority
			box.Carried = c.box.Carried
			box.Agent = c.For.record(true)
		})
	}
	if err != nil {
		return box, c.rollBack(ctx, err)
	}
	return box, nil
}

// storePlan writes the captured checkout, the agent files, the carried files and the storedPlan that names them.
func (c *creation) storePlan(ctx context.Context) (err error) {
	if err := c.host.Relay.Expect(ctx, c.box.ID); err != nil {
		return err
	}
	dir := queuedDir(c.host.Store, c.box.ID)
	if err = os.Mkdir(dir, 0o700); err == nil {
		group, groupCtx := errgroup.WithContext(ctx)
		group.Go(func() error { return c.packWorkspace(groupCtx, false) })
		group.Go(func() error { return storeProjectSetup(groupCtx, c) })
		err = group.Wait()
	}
	if err != nil {
		return err
	}
	stored := storedPlan{Version: store.DocumentVersion, Machine: c.Machine, Supervise: c.supervise}
	if stored.Capture, err = c.source.(*teleport.Capture).Store(filepath.Join(dir, "capture.tar")); err != nil {
		return fmt.Errorf("store the checkout for the task: %w", err)
	}
	if c.writeCarry != nil {
		stored.Carry = filepath.Join(dir, "carry.tar")
		archive, err := os.Create(stored.Carry)
		if err != nil {
			return err
		}
		err = c.writeCarry(archive)
		if err := errors.Join(err, archive.Sync(), archive.Close()); err != nil {
			return err
		}
	}
	err = os.RemoveAll(c.packDir())
	return errors.Join(err, c.host.Store.Documents.Write(c.box.ID, planDocument, stored))
}

// Dequeue makes the machine of a queued box. If it fails, the box is queued as before.
func Dequeue(ctx context.Context, h *Host, id string) (*Connection, error) {
	box, unlock, err := h.Store.Hold(ctx, id, store.Lifecycle)
	if err != nil {
		return nil, err
	}
	defer unlock()
	c := &creation{host: h, box: box, hostAccounts: agent.ChooseAll(startIn(box.Project, box.Subfolder))}
	if err := c.loadPlan(ctx); err != nil {
		return nil, err
	}
	c.box, err = h.Store.Apply(ctx, id, store.SlotFree, func(box *store.Box) { box.Task.Started = time.Now() })
	if err != nil {
		return nil, err
	}
	connection, err := c.build(ctx)
	if err != nil {
		return nil, err
	}
	return connection, os.RemoveAll(queuedDir(h.Store, id))
}

// loadPlan reads what storePlan wrote, and opens the provider.
func (c *creation) loadPlan(ctx context.Context) (err error) {
	if c.box.State != store.Queued {
		return fmt.Errorf("box %s is %s, and not queued", c.box.Name, c.box.State)
	}
	var stored storedPlan
	if err := c.host.Store.Documents.Read(c.box.ID, planDocument, &stored); err != nil {
		return err
	}
	c.Machine = stored.Machine
	c.source = stored.Capture
	c.supervise = stored.Supervise
	if stored.Carry != "" {
		c.writeCarry = func(w io.Writer) error {
			_, err := ondisk.CopyTo(w, stored.Carry)
			return err
		}
	}
	c.provider, err = c.host.Providers.ForBox(ctx, c.box)
	return err
}
