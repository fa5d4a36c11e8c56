package cloud

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"agentbox/internal/link"
	"agentbox/internal/link/resumable"
	"agentbox/provider"
	"agentbox/provider/internal/outage"
)

// Provider is a provider.Provider, Snapshotter and Diagnoser.
type Provider struct {
	Machines
	config provider.Config
	driver Driver
}

// New wraps a driver. It makes no request.
func New(config provider.Config, driver Driver) *Provider {
	return &Provider{Machines: driver, config: config, driver: driver}
}

// List leaves out scratch machines. Snapshots lists those, as unfinished snapshots.
func (p *Provider) List(ctx context.Context) ([]string, error) {
	ids, err := p.driver.List(ctx)
	return slices.DeleteFunc(ids, func(id string) bool { return strings.HasPrefix(id, scratchPrefix) }), err
}

// Create rents a machine and installs what a box needs. Dial boots the guest later.
func (p *Provider) Create(ctx context.Context, spec provider.Spec) error {
	if len(spec.Shares) > 0 {
		return fmt.Errorf("sharing %s is %w on a rented machine", spec.Shares[0].Host, provider.ErrUnsupported)
	}
	if spec.NoRoute && !p.Traits().Isolates {
		return fmt.Errorf("removing the network route is %w on a rented machine", provider.ErrUnsupported)
	}
	if spec.Engine {
		return fmt.Errorf("a Docker engine in the box is %w on a rented machine: use the docker provider", provider.ErrUnsupported)
	}
	if err := p.requireGuest(); err != nil {
		return err
	}
	if err := p.driver.Create(ctx, spec); err != nil {
		return err
	}
	return outage.Unmark(p.setUp(ctx, spec))
}

// Dial boots the guest unless it runs. The stream survives the loss of a connection.
func (p *Provider) Dial(ctx context.Context, id string) (io.ReadWriteCloser, error) {
	return resumable.Dial(ctx, resumable.Machine{
		Open: func(ctx context.Context, request resumable.Request) (io.ReadWriteCloser, error) {
			// The shell redirects standard error, so that the boot log also shows why a guest cannot start.
			return p.driver.Open(ctx, id, []string{"/bin/sh", "-c", "exec " + guestPath + " reach " + request.String() + " 2>>" + link.BootLog})
		},
		Ended: func(ctx context.Context) error {
			// A paused machine still has its processes.
			if state, err := p.driver.State(ctx, id); err == nil && (state == provider.Stopped || state == provider.Missing) {
				return fmt.Errorf("the machine is %s", state)
			}
			return nil
		},
	})
}

// BootLog returns the end of the guest's boot log. The machine must be running.
func (p *Provider) BootLog(ctx context.Context, id string) (string, error) {
	return p.driver.Run(ctx, id, "test ! -e "+link.BootLog+" || tail -c 8192 "+link.BootLog+" | tail -n 40")
}

// SortedSet sorts names in place, and drops the duplicates.
func SortedSet(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}
