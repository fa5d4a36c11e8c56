package providers

import (
	"context"

	"agentbox/internal/store"
	"agentbox/internal/trace"
	"agentbox/provider"
)

// These functions call a provider and report the call for --verbose. A wrapper around the provider would hide its
// optional interfaces.

// Call calls a method of a box's provider, such as Start or Destroy, for the box's machine.
func Call(ctx context.Context, box store.Box, verb string, method func(ctx context.Context, machineID string) error) error {
	step := trace.Begin("provider %s: %s the machine of %s", box.Provider, verb, box.Name)
	return step.End(method(ctx, box.Machine()))
}

// State asks for the state of a box's machine.
func State(ctx context.Context, p provider.Provider, box store.Box) (provider.State, error) {
	step := trace.Begin("provider %s: ask for the state of %s", box.Provider, box.Name)
	state, err := p.State(ctx, box.Machine())
	if err != nil {
		return state, step.End(err)
	}
	step.EndWith(string(state))
	return state, nil
}

// Check asks whether the named provider is available, and returns its description of itself.
func Check(ctx context.Context, p provider.Provider, name string) (string, error) {
	step := trace.Begin("provider %s: check", name)
	detail, err := p.Check(ctx)
	return detail, step.End(err)
}
