package box

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"agentbox/internal/store"
	"agentbox/schema"
)

// Checkpoints lists and removes the checkpoints of one project, and sets its default. Connection.Checkpoint takes one.
type Checkpoints struct {
	host    *Host
	project string
}

// CheckpointsOf returns the checkpoints of the project at root.
func (h *Host) CheckpointsOf(root string) Checkpoints { return Checkpoints{host: h, project: root} }

// List returns the finished checkpoints, oldest first. If the project is empty, it returns those of all projects.
func (c Checkpoints) List() ([]store.Checkpoint, error) {
	all, err := c.host.Store.Checkpoints.List()
	return slices.DeleteFunc(all, func(checkpoint store.Checkpoint) bool {
		ofAnother := c.project != "" && checkpoint.Project != c.project
		return !checkpoint.Ready || ofAnother
	}), err
}

var errNoCheckpoint = errors.New("this project has no checkpoint")

// find returns the newest checkpoint of that name.
func (c Checkpoints) find(name string) (store.Checkpoint, error) {
	checkpoints, err := c.List()
	for _, checkpoint := range slices.Backward(checkpoints) {
		if checkpoint.Name == name {
			return checkpoint, nil
		}
	}
	return store.Checkpoint{}, cmp.Or(err, fmt.Errorf("%w named %s\n`agentbox checkpoint ls` lists them", errNoCheckpoint, name))
}

// SetDefault has the project's new boxes start from a checkpoint, or from an image for NoCheckpoint.
func (c Checkpoints) SetDefault(name string) error {
	if name == NoCheckpoint {
		return schema.UnsetSetting(c.host.Store.Path(), c.project, defaultCheckpointKey)
	}
	if _, err := c.find(name); err != nil {
		return err
	}
	return schema.SetSetting(c.host.Store.Path(), c.project, defaultCheckpointKey, name)
}

// Remove deletes a checkpoint. Boxes that started from it are not affected.
func (c Checkpoints) Remove(ctx context.Context, name string) error {
	checkpoint, err := c.find(name)
	if err != nil {
		return err
	}
	if err := deleteCheckpoint(ctx, c.host, checkpoint); err != nil {
		return err
	}
	settings, err := schema.LoadSettings(c.host.Store.Path(), c.project, nil)
	if err != nil || settings.DefaultCheckpoint != name {
		return err
	}
	return c.SetDefault(NoCheckpoint)
}

func deleteCheckpoint(ctx context.Context, h *Host, checkpoint store.Checkpoint) error {
	snapshotter, err := h.Providers.ForCheckpoint(ctx, checkpoint)
	if err == nil {
		err = snapshotter.DeleteSnapshot(ctx, checkpoint.ID)
	}
	if err != nil {
		return fmt.Errorf("remove checkpoint %s: %w", checkpoint.Name, err)
	}
	return h.Store.Checkpoints.Remove(checkpoint.ID)
}
