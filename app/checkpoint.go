package app

import (
	"context"
	"time"

	"agentbox/app/box"
	"agentbox/schema"
	"agentbox/teleport"
)

// Checkpoint saves what a box has installed and built, for new boxes to start from. It reports the checkpoint's name as Output.
func Checkpoint(ctx context.Context, ui UI, c *box.Connection, options box.CheckpointOptions) error {
	name, err := takeCheckpoint(ctx, ui, c, options)
	if err == nil {
		output(ui, "%s", name)
	}
	return err
}

// takeCheckpoint tells the user how the new checkpoint is used, and returns its name.
func takeCheckpoint(ctx context.Context, ui UI, c *box.Connection, options box.CheckpointOptions) (string, error) {
	notify(ui, "Taking a checkpoint of %s.", c.Box.Name)
	checkpoint, err := c.Checkpoint(ctx, options)
	if err != nil {
		return "", err
	}
	if options.SetDefault {
		notify(ui, "New boxes of this project start from checkpoint %s.", checkpoint.Name)
	} else {
		notify(ui, "Start a box from it with `--snapshot %s`.", checkpoint.Name)
	}
	return checkpoint.Name, nil
}

// Checkpoints manages the checkpoints of the current project.
type Checkpoints struct{ host *box.Host }

// CheckpointInfo describes a checkpoint to the user. Its JSON keys must not change.
type CheckpointInfo struct {
	ID       string    `json:"id"`
	Name     string    `json:"name"`
	Provider string    `json:"provider"`
	Project  string    `json:"project"`
	Default  bool      `json:"default"`
	Created  time.Time `json:"created"`
}

// List returns the project's checkpoints, or those of all projects if global is set.
func (cs Checkpoints) List(ctx context.Context, ui UI, global bool) (_ []CheckpointInfo, err error) {
	var project teleport.Project
	if !global {
		if project, err = cs.host.Projects().Locate(ctx, "."); err != nil {
			return nil, err
		}
	}
	checkpoints, err := cs.host.CheckpointsOf(project.Root).List()
	if err != nil {
		return nil, err
	}
	notifyError(ui, cs.host.Store.Checkpoints.Unreadable())
	infos := []CheckpointInfo{}
	for _, c := range checkpoints {
		settings, err := schema.LoadSettings(cs.host.Store.Path(), c.Project, nil)
		if err != nil {
			return nil, err
		}
		infos = append(infos, CheckpointInfo{
			ID: c.ID, Name: c.Name, Provider: c.Provider, Project: c.Project, Created: c.Created, Default: settings.DefaultCheckpoint == c.Name,
		})
	}
	return infos, nil
}

// Remove deletes a checkpoint.
func (cs Checkpoints) Remove(ctx context.Context, name string) (Result, error) {
	project, err := cs.host.Projects().Locate(ctx, ".")
	if err != nil {
		return Result{}, err
	}
	return resultf("Removed checkpoint %s.", name), cs.host.CheckpointsOf(project.Root).Remove(ctx, name)
}

// SetDefault chooses the checkpoint that new boxes start from. The name "none" clears the choice.
func (cs Checkpoints) SetDefault(ctx context.Context, name string) (Result, error) {
	project, err := cs.host.Projects().Locate(ctx, ".")
	if err != nil {
		return Result{}, err
	}
	return resultf("The default checkpoint is now %s.", name), cs.host.CheckpointsOf(project.Root).SetDefault(name)
}
