// Package inprocess is a provider for unit tests. Its machines are entries in a map, and run no guest.
package inprocess

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"

	"agentbox/provider"
)

// Provider keeps machines and snapshots in memory. The zero value is ready for use.
type Provider struct {
	// Has is what Traits returns.
	Has provider.Traits

	mu        sync.Mutex
	machines  map[string]provider.State
	snapshots []string
	failures  map[string]error
}

// Set puts a machine in a state, as a vendor or a user might without agentbox. provider.Missing removes it.
func (p *Provider) Set(id string, state provider.State) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.machines == nil {
		p.machines = map[string]provider.State{}
	}
	p.machines[id] = state
	if state == provider.Missing {
		delete(p.machines, id)
	}
}

// Machines returns the state of each machine.
func (p *Provider) Machines() map[string]provider.State {
	p.mu.Lock()
	defer p.mu.Unlock()
	machines := map[string]provider.State{}
	maps.Copy(machines, p.machines)
	return machines
}

// Fail makes a method, such as "Stop", return err from now on. A Create that fails still leaves its machine.
func (p *Provider) Fail(method string, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.failures == nil {
		p.failures = map[string]error{}
	}
	p.failures[method] = err
}

func (p *Provider) failure(method string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.failures[method]
}

// change moves an existing machine to a state, unless method is set to fail.
func (p *Provider) change(method, id string, to provider.State) error {
	if err := p.failure(method); err != nil {
		return err
	}
	if _, exists := p.Machines()[id]; !exists && to != provider.Missing {
		return fmt.Errorf("%s: there is no machine %s", method, id)
	}
	p.Set(id, to)
	return nil
}

// Place implements provider.Provider.
func (p *Provider) Place() string { return "memory" }

// Traits implements provider.Provider.
func (p *Provider) Traits() provider.Traits { return p.Has }

// Check implements provider.Provider.
func (p *Provider) Check(context.Context) (string, error) { return "in process", p.failure("Check") }

// Create implements provider.Provider.
func (p *Provider) Create(_ context.Context, spec provider.Spec) error {
	p.Set(spec.ID, provider.Running)
	return p.failure("Create")
}

// Dial always fails, since a machine has no guest.
func (p *Provider) Dial(context.Context, string) (io.ReadWriteCloser, error) {
	return nil, provider.ErrUnsupported
}

// State implements provider.Provider.
func (p *Provider) State(_ context.Context, id string) (provider.State, error) {
	return cmp.Or(p.Machines()[id], provider.Missing), p.failure("State")
}

// Stop implements provider.Provider.
func (p *Provider) Stop(_ context.Context, id string) error {
	return p.change("Stop", id, provider.Stopped)
}

// Start implements provider.Provider.
func (p *Provider) Start(_ context.Context, id string) error {
	return p.change("Start", id, provider.Running)
}

// Pause implements provider.Pauser.
func (p *Provider) Pause(_ context.Context, id string) error {
	return p.change("Pause", id, provider.Paused)
}

// Unpause implements provider.Pauser.
func (p *Provider) Unpause(_ context.Context, id string) error {
	return p.change("Unpause", id, provider.Running)
}

// Destroy implements provider.Provider.
func (p *Provider) Destroy(_ context.Context, id string) error {
	return p.change("Destroy", id, provider.Missing)
}

// List implements provider.Provider.
func (p *Provider) List(context.Context) ([]string, error) {
	return slices.Sorted(maps.Keys(p.Machines())), p.failure("List")
}

// Snapshot implements provider.Snapshotter. It keeps only the snapshot's id.
func (p *Provider) Snapshot(_ context.Context, _, snapshot string, _ []string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.snapshots = append(p.snapshots, snapshot)
	return nil
}

// Snapshots implements provider.Snapshotter.
func (p *Provider) Snapshots(context.Context) ([]string, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.snapshots), nil
}

// DeleteSnapshot implements provider.Snapshotter.
func (p *Provider) DeleteSnapshot(_ context.Context, snapshot string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.snapshots = slices.DeleteFunc(p.snapshots, func(id string) bool { return id == snapshot })
	return nil
}
