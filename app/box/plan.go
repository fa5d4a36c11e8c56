package box

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"agentbox/app/box/providers"
	"agentbox/internal/store"
	"agentbox/schema"
	"agentbox/teleport"
)

// plan reads the project and chooses the provider. All that can be refused without a machine is refused here.
func (c *creation) plan(ctx context.Context) error {
	project := c.Project.Project
	settings := c.Project.Settings
	id := store.NewID()
	c.Teleport.Name = cmp.Or(c.Teleport.Name, defaultName(project.Root, id))
	if err := errors.Join(CheckName(c.Teleport.Name), c.host.Store.CheckFree(c.Teleport.Name)); err != nil {
		return err
	}
	c.box = store.Box{
		ID: id, Name: c.Teleport.Name, Created: time.Now(), State: store.Creating,
		Project: project.Root, Subfolder: project.Subfolder, Quota: settings.LandingQuotaMiB << 20,
		Fleet: store.Fleet{Budget: c.Budget, Priority: c.Priority},
	}
	// Starting from another commit, the box may have another agentbox.yaml, which no one has checked.
	c.supervise = c.Project.File.Exists || c.CloneOf != nil || c.Teleport.From+c.Teleport.Use != ""
	c.CreateOptions.Provider, c.place = providers.Split(c.CreateOptions.Provider)
	for _, item := range c.Carry {
		c.approved = append(c.approved, item.Digest())
	}
	c.takeAfterTwin()
	c.takeAfterSaved()
	if len(c.Carry) > 0 {
		c.carry = c.writeCarried
	}
	checkpoint, err := c.chooseCheckpoint()
	if err != nil {
		return err
	}
	if checkpoint.HistoryOnly {
		c.Teleport.Known = checkpoint.Known
	}
	c.Teleport.Intact = checkpoint.Intact
	c.Teleport.Carried = c.Carry.InWorkspace()
	c.Teleport.TipFirstAbove = settings.TipFirstAboveMiB << 20

	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		c.capture, err = c.scan(groupCtx)
		return err
	})
	group.Go(func() (err error) {
		c.box.Provider, c.provider, err = c.host.Providers.Choose(groupCtx, cmp.Or(checkpoint.Provider, c.CreateOptions.Provider), cmp.Or(checkpoint.Place, c.place, providers.PlaceIn(settings, c.CreateOptions.Provider)))
		return err
	})
	if err := group.Wait(); err != nil {
		return err
	}
	if c.Teleport.Borrow && !c.provider.Traits().HostDisk {
		return errors.New("--seed worktree needs a box on this machine's disk, and this one would be elsewhere")
	}
	if err := c.chooseSize(checkpoint); err != nil {
		return err
	}
	c.applyDefaults()
	if err := providers.Configure(c.box.Provider, &c.Machine, settings); err != nil {
		return err
	}
	c.box.Image = c.Machine.Image
	c.box.Engine = c.Machine.Engine
	if checkpoint.ID != "" {
		c.box.Checkpoint = checkpoint.Name
		c.box.Image = checkpoint.Image
		c.Machine.Image = ""
		c.Machine.Snapshot = checkpoint.ID
	}
	c.box.Place, c.box.Offline, c.box.Repos = c.provider.Place(), c.provider.Traits().Offline, c.capture.Repos()
	return c.chooseNetwork()
}

func (c *creation) scan(ctx context.Context) (source, error) {
	if c.CloneOf != nil {
		return teleport.NewClone(ctx, c.CloneOf.Client, c.CloneOf.Box, c.box.Name)
	}
	if c.saved != nil {
		return c.saved.Restore(ctx, c.box.ID, c.box.Name, c.Teleport.Carried)
	}
	capture, err := teleport.Scan(ctx, c.host.Store, c.Project.Project, c.Teleport)
	if err != nil {
		return nil, err
	}
	for _, notice := range capture.Notices {
		c.host.Notice("%s", notice)
	}
	return capture, nil
}

// chooseCheckpoint returns the one that was asked for, or else the project's default if it suits
// the box. It returns none to start afresh.
func (c *creation) chooseCheckpoint() (store.Checkpoint, error) {
	name := cmp.Or(c.Checkpoint, c.Project.Settings.DefaultCheckpoint)
	if name == "" || name == NoCheckpoint {
		return store.Checkpoint{}, nil
	}
	checkpoint, err := c.host.CheckpointsOf(c.Project.Root).find(name)
	switch wanted := c.CreateOptions.Provider; {
	case errors.Is(err, errNoCheckpoint) && c.Checkpoint == "":
		err = fmt.Errorf("there is no checkpoint named %s here", name)
	case err != nil:
		return store.Checkpoint{}, err
	case checkpoint.ByBox && c.Checkpoint == "" && c.Project.Settings.FromRepository(defaultCheckpointKey):
		err = fmt.Errorf("checkpoint %s was asked for by a box, so only you can make it the default", name)
	case wanted != "" && wanted != checkpoint.Provider, c.place != "" && c.place != checkpoint.Place:
		err = fmt.Errorf("checkpoint %s is on %s, not on %s", name, providers.Join(checkpoint.Provider, checkpoint.Place), providers.Join(wanted, c.place))
	case c.Machine.Image != "" && c.Machine.Image != checkpoint.Image:
		err = fmt.Errorf("checkpoint %s is not of the image %s", name, c.Machine.Image)
	case c.Machine.Engine && !checkpoint.Engine:
		err = fmt.Errorf("checkpoint %s was made without --docker", name)
	default:
		return checkpoint, nil
	}
	if c.Checkpoint != "" {
		return store.Checkpoint{}, err
	}
	c.host.Notice("This box starts afresh: %v.", err)
	return store.Checkpoint{}, nil
}

// applyDefaults gives the machine what the repository suggests, where the user has not chosen.
// A file that was written for containers still makes a box on a provider that has none.
func (c *creation) applyDefaults() {
	suggested := c.Suggested.Image != "" || c.Suggested.MemoryMiB+int(c.Suggested.CPUs*1000) > 0
	if suggested && providers.All[c.box.Provider].Sandbox {
		c.host.Notice("The %s provider has no image, memory or CPU settings, so those in %s do not apply.", c.box.Provider, schema.FileName)
		return
	} else if suggested && c.provider.Traits().Rented {
		c.host.Notice("The image, memory and CPU settings in %s do not apply to a rented machine: --size chooses one.", schema.FileName)
		return
	}
	c.Machine.Image = cmp.Or(c.Machine.Image, c.Suggested.Image)
	c.Machine.MemoryMiB = cmp.Or(c.Machine.MemoryMiB, c.Suggested.MemoryMiB)
	c.Machine.CPUs = cmp.Or(c.Machine.CPUs, c.Suggested.CPUs)
}

// takeAfterTwin makes the box like the one that it is a copy of, where the user has not chosen otherwise.
func (c *creation) takeAfterTwin() {
	if c.CloneOf == nil {
		return
	}
	// The workspace comes with what was carried into it, as the other box has left it.
	c.Carry = c.Carry.OutsideWorkspace()
	c.box.Carried = c.CloneOf.Box.Carried
	c.takeAfter(c.CloneOf.Box)
}

// takeAfter gives the box the provider and the machine of another, where the user has not chosen otherwise.
func (c *creation) takeAfter(other store.Box) {
	c.Checkpoint = NoCheckpoint
	c.box.Subfolder = other.Subfolder
	c.like = &other
	c.CreateOptions.Provider = cmp.Or(c.CreateOptions.Provider, other.Provider)
	if c.CreateOptions.Provider != other.Provider {
		return
	}
	c.Machine.Image = cmp.Or(c.Machine.Image, other.Image)
	c.Machine.Engine = c.Machine.Engine || other.Engine
	c.Machine.Size = cmp.Or(c.Machine.Size, other.Size)
	c.Machine.Location = cmp.Or(c.Machine.Location, other.Location)
	c.place = cmp.Or(c.place, other.Place)
}
