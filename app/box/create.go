package box

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"agentbox/app/box/providers"
	"agentbox/internal/git"
	"agentbox/internal/guestapi"
	"agentbox/internal/link"
	"agentbox/internal/model"
	"agentbox/internal/network"
	"agentbox/internal/store"
	"agentbox/provider"
	"agentbox/teleport"
	"agentbox/teleport/carry"
	"agentbox/teleport/work/savedwork"
)

// CreateOptions describe a box to make. Zero values are defaults.
type CreateOptions struct {
	Project  Project
	Provider string
	// Machine holds what the user has chosen of the image and the limits. Its other fields are filled in.
	Machine provider.Spec
	// Suggested holds the same from the repository.
	Suggested provider.Spec
	// Checkpoint names the checkpoint to start from, instead of the project's default.
	Checkpoint string
	// Teleport also holds the box's name.
	Teleport teleport.Options
	// CloneOf is a box whose workspace is copied, instead of the host's checkout.
	CloneOf *Connection
	// Carry is what the user has approved of.
	Carry carry.Plan
	// Network holds what the command line says of it.
	Network network.Policy
	// Unattended makes restricted the default network.
	Unattended bool
	// Budget and Priority are as in the box's record.
	Budget   int64
	Priority string
	// For is the agent that is about to start, if any.
	For *Run
	// Transfer is told how far the teleport has come.
	Transfer func(sent, total int64)
}

// source is where a new box gets its workspace from.
type source interface {
	Repos() []store.Repo
	Identity() git.Config
	Shares() []provider.Share
	Claim(ctx context.Context) error
	Pack(ctx context.Context, dir string) error
	Send(ctx context.Context, client *link.Client, progress func(sent, total int64)) error
}

// creation is a box that is being made.
type creation struct {
	host *Host
	CreateOptions
	box      store.Box
	provider provider.Provider
	// place is the one that the user or a twin has chosen at the provider, if any.
	place   string
	capture source
	client  *link.Client
	// saved is the box that this one restores, if any.
	saved *savedwork.Box
	// like is the record of that box, or of a twin.
	like *store.Box
	// approved holds the digest of each thing that the user has let the box have.
	approved []string
	// carry writes the archive of the carried files, if there are any.
	carry func(io.Writer) error
	// hostAccounts are those that each agent would use on the host.
	hostAccounts map[string]model.Accounts
	// supervise is set if the box may have an agentbox.yaml.
	supervise bool
	// made is set once the provider may have made something.
	made bool
}

// Create makes a box from the project that the user is in. If it fails, it leaves nothing behind.
func Create(ctx context.Context, h *Host, options CreateOptions) (connection *Connection, err error) {
	c := &creation{host: h, CreateOptions: options}
	err = c.recorded(ctx, func() (err error) {
		connection, err = c.buildWithSetup(ctx)
		return err
	})
	return connection, err
}

// recorded plans a box and runs steps for it, and takes all back if they fail.
func (c *creation) recorded(ctx context.Context, steps func() error) error {
	if err := c.planWithFreeName(ctx); err != nil {
		return err
	}
	unlock, err := c.host.Store.Lock(ctx, c.box.ID, store.Lifecycle)
	if err != nil {
		return err
	}
	defer unlock()

	// The record comes before all that it would be needed to find.
	if err := c.host.Store.Add(ctx, c.box); err != nil {
		return errors.Join(err, c.host.Store.Remove(context.WithoutCancel(ctx), c.box.ID))
	}
	if err := errors.Join(c.recordSetup(), c.recordAccounts()); err != nil {
		return c.undo(ctx, err)
	}
	if err := steps(); err != nil {
		return c.undo(ctx, err)
	}
	return nil
}

// build fills the box as soon as its guest answers, and starts nothing in it until the provider has finished too.
func (c *creation) build(ctx context.Context) (*Connection, error) {
	group, groupCtx := errgroup.WithContext(ctx)
	reached := make(chan struct{})
	group.Go(func() error { return c.startMachine(groupCtx, reached) })
	group.Go(func() error {
		if err := c.prepare(groupCtx); err != nil {
			return err
		}
		select {
		case <-reached:
			return c.fill(groupCtx)
		case <-groupCtx.Done():
			return context.Cause(groupCtx)
		}
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return c.finish(ctx)
}

// prepare does the host's part while the machine starts.
func (c *creation) prepare(ctx context.Context) error {
	group, groupCtx := errgroup.WithContext(ctx)
	if !c.provider.Traits().Rented {
		group.Go(func() error { return c.host.Relay.Expect(groupCtx, c.box.ID) })
	}
	group.Go(func() error { return c.capture.Claim(context.WithoutCancel(ctx)) })
	group.Go(func() error { return c.capture.Pack(groupCtx, c.packDir()) })
	return group.Wait()
}

func (c *creation) packDir() string {
	return filepath.Join(c.host.Store.Path("work", c.box.ID), "packs")
}

// fill gives the box its identity and the project.
func (c *creation) fill(ctx context.Context) error {
	accounts, err := c.accountsToConfigure()
	if err != nil {
		return err
	}
	if err := configure(ctx, c.client, identity(c.box, c.capture.Identity(), accounts)); err != nil {
		return err
	}
	if c.Transfer == nil {
		c.Transfer = func(_, _ int64) {}
	}
	if err := errors.Join(c.capture.Send(ctx, c.client, c.Transfer), os.RemoveAll(c.packDir())); err != nil || c.carry == nil {
		return err
	}
	_, err = guestapi.Carry.Stream(ctx, c.client, link.None{}, func(stream io.ReadWriteCloser) error { return c.carry(stream) })
	return err
}

func (c *creation) finish(ctx context.Context) (*Connection, error) {
	box, err := c.host.Store.Update(ctx, c.box.ID, func(box *store.Box) {
		box.State, box.Repos, box.Carried = provider.Running, c.capture.Repos(), c.box.Carried
	})
	if err != nil {
		return nil, err
	}
	connection := &Connection{host: c.host, Box: box, Client: c.client}
	if c.supervise {
		if err := connection.Services().Reload(ctx); err != nil {
			c.host.Notice("The box's tasks and services have not started: %v", err)
		}
	}
	return connection, c.host.Relay.Ready(ctx, box.ID)
}

// undo removes all that was made, and returns what to tell the user.
func (c *creation) undo(ctx context.Context, cause error) error {
	if ctx.Err() != nil {
		cause = context.Cause(ctx)
	}
	if c.client != nil {
		_ = c.client.Close()
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), providers.TimeoutsFor(c.provider).Machine)
	defer cancel()
	if err := c.host.Lifecycle().rollBackCreate(ctx, c.box, !c.made); err != nil {
		return fmt.Errorf("%w\nWhat was made could not be removed: %w\nRun `agentbox destroy %s`", cause, err, c.box.Name)
	}
	return cause
}
