package box

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"agentbox/internal/store"
	"agentbox/provider"
	"agentbox/teleport"
)

const orderDocument = "queued/order"

// order is all that is needed to make a queued box, besides its record.
type order struct {
	Version int                     `json:"version"`
	Machine provider.Spec           `json:"machine"`
	Capture *teleport.StoredCapture `json:"capture"`
	// Carry is the archive of the carried files, if there are any.
	Carry     string `json:"carry,omitempty"`
	Supervise bool   `json:"supervise,omitempty"`
}

func queuedDir(state store.Store, id string) string { return state.Path("work", id, "queued") }

// Enqueue records a box for Dequeue to make, from the project as it is now. file completes the record with its task.
func Enqueue(ctx context.Context, h *Host, options CreateOptions, file func(id string) (store.Fleet, error)) (box store.Box, err error) {
	c := &creation{host: h, CreateOptions: options}
	err = c.recorded(ctx, func() error {
		if err := h.Relay.Expect(ctx, c.box.ID); err != nil {
			return err
		}
		if err := c.freeze(ctx); err != nil {
			return err
		}
		fleet, err := file(c.box.ID)
		if err != nil {
			return err
		}
		fleet.Budget = c.box.Budget
		fleet.Priority = c.box.Priority
		box, err = h.Store.Update(ctx, c.box.ID, func(box *store.Box) {
			box.State, box.Carried, box.Fleet, box.Agent = store.Queued, c.box.Carried, fleet, c.For.record(true)
		})
		return err
	})
	return box, err
}

func (c *creation) freeze(ctx context.Context) (err error) {
	dir := queuedDir(c.host.Store, c.box.ID)
	o := order{Version: store.DocumentVersion, Machine: c.Machine, Supervise: c.supervise}
	if err := errors.Join(os.Mkdir(dir, 0o700), c.capture.Claim(context.WithoutCancel(ctx)), c.capture.Pack(ctx, c.packDir())); err != nil {
		return err
	}
	if o.Capture, err = c.capture.(*teleport.Capture).Freeze(filepath.Join(dir, "capture.tar")); err != nil {
		return fmt.Errorf("keep the checkout for the task: %w", err)
	}
	if c.carry != nil {
		o.Carry = filepath.Join(dir, "carry.tar")
		archive, err := os.Create(o.Carry)
		if err != nil {
			return err
		}
		if err := errors.Join(c.carry(archive), archive.Sync(), archive.Close()); err != nil {
			return err
		}
	}
	return errors.Join(os.RemoveAll(c.packDir()), c.host.Store.WriteDocument(c.box.ID, orderDocument, o))
}

// Dequeue makes the machine of a queued box. If it fails, the box is queued as before.
func Dequeue(ctx context.Context, h *Host, id string) (connection *Connection, err error) {
	box, unlock, err := h.Store.Hold(ctx, id, store.Lifecycle)
	if err != nil {
		return nil, err
	}
	defer unlock()
	c := &creation{host: h, box: box}
	if err := c.thaw(ctx); err != nil {
		return nil, err
	}
	if c.box, err = h.Store.Update(ctx, id, func(box *store.Box) {
		box.State = store.Creating
		box.Task.Started = time.Now()
	}); err != nil {
		return nil, err
	}
	if connection, err = c.buildWithSetup(ctx); err != nil {
		return nil, c.undo(ctx, err)
	}
	return connection, os.RemoveAll(queuedDir(h.Store, id))
}

func (c *creation) thaw(ctx context.Context) (err error) {
	if c.box.State != store.Queued {
		return fmt.Errorf("box %s is %s, and not queued", c.box.Name, c.box.State)
	}
	var o order
	if err := c.host.Store.ReadDocument(c.box.ID, orderDocument, &o); err != nil {
		return err
	}
	c.Machine = o.Machine
	c.capture = o.Capture
	c.supervise = o.Supervise
	if o.Carry != "" {
		c.carry = func(w io.Writer) error {
			archive, err := os.Open(o.Carry)
			if err != nil {
				return err
			}
			defer archive.Close()
			_, err = io.Copy(w, archive)
			return err
		}
	}
	c.provider, err = c.host.Providers.ForBox(ctx, c.box)
	return err
}
