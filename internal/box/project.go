package box

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"agentbox/internal/carry"
	"agentbox/internal/store"
	"agentbox/schema"
	"agentbox/teleport"
)

// Project is a project with all that is known about how its boxes should be.
type Project struct {
	teleport.Project
	File     *schema.File
	Settings schema.Settings
	Answers  store.Answers
}

// OpenProject reads the project that dir is in. It fails for an agentbox.yaml that is not valid.
func (h *Host) OpenProject(ctx context.Context, dir string) (p Project, err error) {
	if p.Project, err = teleport.Locate(ctx, dir); err != nil {
		return p, err
	}
	if p.File, err = schema.Load(p.Root); err != nil {
		return p, err
	}
	if p.Settings, err = schema.LoadSettings(h.Store.Path(), p.Root, p.File); err != nil {
		return p, err
	}
	p.Answers, err = h.Store.Answers(p.Root)
	return p, err
}

// PlanCarry finds the files that the repository asks for, in carry and in .worktreeinclude.
// They need the user's approval.
func (h *Host) PlanCarry(ctx context.Context, p Project) (carry.Plan, error) {
	included, err := teleport.Included(ctx, h.Store, p.Project)
	if err != nil {
		return nil, err
	}
	plan, err := carry.New(p.Root, append(inProject(included), p.File.Carry...), p.Settings.CpMaxBytes)
	if err != nil {
		return nil, fmt.Errorf("%w\n`--carry skip` makes the box without carried files", err)
	}
	return plan, nil
}

// PlanEnvFiles carries env files that the user has chosen.
func PlanEnvFiles(p Project, names []string) (carry.Plan, error) {
	return carry.New(p.Root, inProject(names), p.Settings.CpMaxBytes)
}

func inProject(names []string) (entries []schema.Carry) {
	for _, name := range names {
		entries = append(entries, carry.InProject(name))
	}
	return entries
}

// chooseCheckpoint returns the one that was asked for, or else the project's default if it suits
// the box. It returns none to start afresh.
func (c *creation) chooseCheckpoint() (store.Checkpoint, error) {
	name := cmp.Or(c.Snapshot, c.Project.Settings.DefaultCheckpoint)
	if name == "" || name == NoCheckpoint {
		return store.Checkpoint{}, nil
	}
	checkpoint, err := c.findCheckpoint(c.Project.Root, name)
	switch wanted := c.CreateOptions.Provider; {
	case errors.Is(err, errNoCheckpoint) && c.Snapshot == "":
		err = fmt.Errorf("there is no checkpoint named %s here", name)
	case err != nil:
		return store.Checkpoint{}, err
	case checkpoint.ByBox && c.Snapshot == "" && c.Project.Settings.FromRepository(defaultCheckpointKey):
		err = fmt.Errorf("checkpoint %s was asked for by a box, so only you can make it the default", name)
	case wanted != "" && wanted != checkpoint.Provider, c.place != "" && c.place != checkpoint.Place:
		err = fmt.Errorf("checkpoint %s is on %s, not on %s", name, JoinProvider(checkpoint.Provider, checkpoint.Place), JoinProvider(wanted, c.place))
	case c.Machine.Image != "" && c.Machine.Image != checkpoint.Image:
		err = fmt.Errorf("checkpoint %s is not of the image %s", name, c.Machine.Image)
	case c.Machine.Engine && !checkpoint.Engine:
		err = fmt.Errorf("checkpoint %s was made without --docker", name)
	default:
		return checkpoint, nil
	}
	if c.Snapshot != "" {
		return store.Checkpoint{}, err
	}
	c.Notice("This box starts afresh: %v.", err)
	return store.Checkpoint{}, nil
}

// applyDefaults gives the machine what the repository suggests, where the user has not chosen.
// A file that was written for containers still makes a box on a provider that has none.
func (c *creation) applyDefaults() {
	suggested := c.Suggested.Image != "" || c.Suggested.MemoryMiB+int(c.Suggested.CPUs*1000) > 0
	if suggested && c.box.Provider == fallbackProvider {
		c.Notice("The %s provider has no image, memory or CPU settings, so those in %s do not apply.", fallbackProvider, schema.FileName)
		return
	} else if suggested && c.provider.Traits().Rented {
		c.Notice("The image, memory and CPU settings in %s do not apply to a rented machine: --size chooses one.", schema.FileName)
		return
	}
	c.Machine.Image = cmp.Or(c.Machine.Image, c.Suggested.Image)
	c.Machine.MemoryMiB = cmp.Or(c.Machine.MemoryMiB, c.Suggested.MemoryMiB)
	c.Machine.CPUs = cmp.Or(c.Machine.CPUs, c.Suggested.CPUs)
}

// takeAfterTwin makes the box like the one that it is a copy of, where the user has not chosen otherwise.
func (c *creation) takeAfterTwin() {
	if c.TwinOf == nil {
		return
	}
	twin := c.TwinOf.Box
	c.Snapshot, c.box.Subfolder = NoCheckpoint, twin.Subfolder
	// The workspace comes with what was carried into it, as the other box has left it.
	c.Carry, c.box.Carried = c.Carry.OutsideWorkspace(), twin.Carried
	if c.CreateOptions.Provider = cmp.Or(c.CreateOptions.Provider, twin.Provider); c.CreateOptions.Provider != twin.Provider {
		return
	}
	c.Machine.Image, c.Machine.Engine = cmp.Or(c.Machine.Image, twin.Image), c.Machine.Engine || twin.Engine
	c.Machine.Size, c.Machine.Location = cmp.Or(c.Machine.Size, twin.Size), cmp.Or(c.Machine.Location, twin.Location)
	c.place = cmp.Or(c.place, twin.Place)
}
