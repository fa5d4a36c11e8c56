package box

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"agentbox/app/box/providers"
	"agentbox/internal/guestapi"
	"agentbox/internal/link"
	"agentbox/internal/store"
	"agentbox/internal/text"
	"agentbox/provider"
	"agentbox/schema"
	"agentbox/teleport"
)

const (
	// NoCheckpoint is the name that starts a box from an image, whatever the default is.
	NoCheckpoint = "none"

	defaultCheckpointKey = "box.defaultCheckpoint"
	// maxRequestedByBoxes bounds a project's checkpoints that the user did not ask for.
	maxRequestedByBoxes = 3
)

// CheckpointOptions describe a checkpoint to take.
type CheckpointOptions struct {
	Name string
	// Replace lets it replace a checkpoint of the same name.
	Replace    bool
	SetDefault bool

	// byBox is set if the box asked for it, and not the user.
	byBox bool
	// warn tells a box that it is about to be restarted.
	warn func(string)
}

// Checkpoint stores the box's files for new boxes to start from, without its work, secrets or conversations.
// If that restarts the box, it replaces c.Client.
func (c *Connection) Checkpoint(ctx context.Context, options CheckpointOptions) (checkpoint store.Checkpoint, err error) {
	checkpoint = store.Checkpoint{
		ID:       store.NewID(),
		Created:  time.Now(),
		Box:      c.Box.ID,
		ByBox:    options.byBox,
		Project:  c.Box.Project,
		Provider: c.Box.Provider,
		Place:    c.Box.Place,
		Image:    c.Box.Image,
		Engine:   c.Box.Engine,
		Size:     c.Box.Size,
		Location: c.Box.Location,
	}
	checkpoint.Name = cmp.Or(options.Name, defaultName(c.Box.Project, checkpoint.ID))
	snapshotter, err := c.host.Providers.ForCheckpoint(ctx, checkpoint)
	if err != nil {
		return checkpoint, err
	}
	_, unlock, err := c.host.Store.Hold(ctx, c.Box.ID, store.Lifecycle)
	if err != nil {
		return checkpoint, err
	}
	defer unlock()

	var replaced []store.Checkpoint
	validate := func(others []store.Checkpoint) (err error) {
		replaced, err = options.validate(checkpoint.Name, others)
		return err
	}
	if err := c.host.Store.Checkpoints.Put(ctx, checkpoint, validate); err != nil {
		return checkpoint, err
	}
	if err = c.snapshot(ctx, snapshotter, &checkpoint, options.warn); err == nil {
		checkpoint.Ready = true
		err = c.host.Store.Checkpoints.Put(ctx, checkpoint, validate)
	}
	if err != nil {
		return checkpoint, errors.Join(err, deleteCheckpoint(context.WithoutCancel(ctx), c.host, checkpoint))
	}
	for _, old := range replaced {
		err = errors.Join(err, deleteCheckpoint(ctx, c.host, old))
	}
	if options.SetDefault {
		err = errors.Join(err, c.host.CheckpointsOf(checkpoint.Project).SetDefault(checkpoint.Name))
	}
	return checkpoint, err
}

// validate checks a new checkpoint against the project's others, and returns those that it replaces.
func (o CheckpointOptions) validate(name string, others []store.Checkpoint) (replaced []store.Checkpoint, err error) {
	if !wellFormedName().MatchString(name) || len(name) > maxName || name == NoCheckpoint {
		return nil, fmt.Errorf("%q cannot name a checkpoint: use up to %d letters, digits, dots, dashes and underscores, and not %q", name, maxName, NoCheckpoint)
	}
	byBoxes := 0
	for _, other := range others {
		if other.ByBox {
			byBoxes++
		}
		if other.Name == name && other.Ready {
			replaced = append(replaced, other)
		}
	}
	if o.byBox && byBoxes >= maxRequestedByBoxes {
		return nil, fmt.Errorf("boxes have asked for %d checkpoints of this project already, which is the limit\n"+
			"The user can remove some with `agentbox checkpoint rm`", byBoxes)
	} else if len(replaced) > 0 && !o.Replace {
		return nil, fmt.Errorf("there is already a checkpoint named %s\nChoose another name or, on the host, pass --replace", name)
	}
	return replaced, nil
}

// snapshot has the provider take a disk snapshot, and notes in checkpoint which commits and files it holds.
func (c *Connection) snapshot(ctx context.Context, p providers.Snapshotter, checkpoint *store.Checkpoint, warn func(string)) error {
	if p.Traits().SnapshotRestarts {
		warning := fmt.Sprintf("Taking checkpoint %s restarts box %s. "+
			"Its files stay, its services start again, and its agent is resumed.", checkpoint.Name, c.Box.Name)
		c.host.Notice("%s", warning)
		if warn != nil {
			warn(warning)
		}
	}
	if slices.ContainsFunc(c.Box.Repos, func(r store.Repo) bool { return r.Borrowed }) {
		c.host.Notice("This box reads its history from the host, so the checkpoint has none, and each new box uploads it.")
	}
	prepared, err := teleport.PrepareCheckpoint(ctx, c.Client)
	if err != nil {
		return err
	}
	private, err := guestapi.PrivatePaths.Call(ctx, c.Client, link.None{})
	if err != nil {
		return err
	}
	var omit []string
	for _, path := range slices.Concat(prepared.Omit, private) {
		omit = append(omit, string(path))
	}
	omittedEnvFiles := slices.DeleteFunc(prepared.EnvFiles, func(name string) bool {
		return slices.Contains(omit[len(prepared.Omit):], link.Workspace+"/"+name)
	})
	if len(omittedEnvFiles) > 0 {
		c.host.Notice("Left out of the checkpoint: %s. "+
			"`agentbox download env` copies env files to the host, so that new boxes can carry them.", text.Some(omittedEnvFiles, 5))
	}
	snapshot := func(ctx context.Context, id string) error { return p.Snapshot(ctx, id, checkpoint.ID, omit) }
	if err := c.acrossRestart(ctx, p, func() error { return providers.Call(ctx, c.Box, "snapshot", snapshot) }); err != nil {
		return fmt.Errorf("take the checkpoint: %w", err)
	}
	checkpoint.Known = prepared.Known
	checkpoint.HistoryOnly = true
	checkpoint.Intact = prepared.Intact(ctx, c.Client)
	return nil
}

// acrossRestart runs take, and starts the box again if the provider restarts it for a snapshot.
// A snapshot that was taken counts as a success even if the box does not start.
func (c *Connection) acrossRestart(ctx context.Context, p provider.Provider, take func() error) error {
	if !p.Traits().SnapshotRestarts {
		return take()
	}
	before, err := c.Agent().activity(ctx)
	if err == nil {
		err = c.Work().Land(ctx)
	}
	if err != nil {
		return err
	}
	m := machine{host: c.host, box: c.Box, provider: p}
	taken := false
	restarted, err := m.restart(ctx, before, "a checkpoint of it was taken, which need not be done again", func() error {
		err := take()
		taken = err == nil
		return err
	})
	if restarted != nil {
		_ = c.Close()
		c.Box = restarted.Box
		c.Client = restarted.Client
	}
	if taken && err != nil {
		c.host.Notice("The checkpoint was taken, but the box did not restart: %v", err)
		return nil
	}
	return err
}

// CheckpointForBox takes a checkpoint that a box has asked for, and returns its name. It can neither
// replace another nor become the default, since that would let one box decide what the next ones run.
func CheckpointForBox(ctx context.Context, h *Host, id string, client *link.Client, name string, warn func(string)) (string, error) {
	box, err := h.Store.Get(id)
	if err != nil {
		return "", err
	}
	settings, err := schema.LoadSettings(h.Store.Path(), box.Project, nil)
	if err != nil {
		return "", errors.New("the user's settings could not be read")
	} else if name != "" && name == settings.DefaultCheckpoint {
		return "", fmt.Errorf("%s is the name of the default checkpoint, which only the user can take", name)
	}
	c := &Connection{host: h, Box: box, Client: client}
	defer c.Close()
	checkpoint, err := c.Checkpoint(ctx, CheckpointOptions{Name: name, byBox: true, warn: warn})
	return checkpoint.Name, err
}
