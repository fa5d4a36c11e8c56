package box

import (
	"cmp"
	"errors"
	"fmt"

	"agentbox/app/box/providers"
	"agentbox/internal/network"
	"agentbox/internal/store"
	"agentbox/provider"
	"agentbox/schema"
)

// The choices for a new box. Each is a function of the user's options and of what the provider can do.

// noticeFunc is Host.Notice.
type noticeFunc func(format string, args ...any)

// chooseCheckpoint returns the checkpoint that the user has named, or else the project's default if it fits the box.
// It returns the zero Checkpoint for a box that starts from an image.
func chooseCheckpoint(o CreateOptions, find func(name string) (store.Checkpoint, error), notice noticeFunc) (store.Checkpoint, error) {
	name := cmp.Or(o.Checkpoint, o.Project.Settings.DefaultCheckpoint)
	if name == "" || name == NoCheckpoint {
		return store.Checkpoint{}, nil
	}
	isDefault := o.Checkpoint == ""
	checkpoint, err := find(name)
	switch {
	case errors.Is(err, errNoCheckpoint) && isDefault:
		err = fmt.Errorf("there is no checkpoint named %s here", name)
	case err != nil:
		return store.Checkpoint{}, err
	case checkpoint.ByBox && isDefault && o.Project.Settings.FromRepository(defaultCheckpointKey):
		err = fmt.Errorf("checkpoint %s was asked for by a box, so only you can make it the default", name)
	case o.Provider != "" && o.Provider != checkpoint.Provider, o.place != "" && o.place != checkpoint.Place:
		err = fmt.Errorf("checkpoint %s is on %s, not on %s",
			name, providers.Join(checkpoint.Provider, checkpoint.Place), providers.Join(o.Provider, o.place))
	case o.Machine.Image != "" && o.Machine.Image != checkpoint.Image:
		err = fmt.Errorf("checkpoint %s is not of the image %s", name, o.Machine.Image)
	case o.Machine.Engine && !checkpoint.Engine:
		err = fmt.Errorf("checkpoint %s was made without --docker", name)
	default:
		return checkpoint, nil
	}
	if !isDefault {
		return store.Checkpoint{}, err
	}
	notice("This box starts without a checkpoint: %v.", err)
	return store.Checkpoint{}, nil
}

// chooseMachine fills in what the user has not chosen: from the checkpoint, then the repository, then the settings.
// It ignores a suggestion that the provider has no use for, so that one agentbox.yaml works on every provider.
func chooseMachine(o CreateOptions, p provider.Provider, checkpoint store.Checkpoint, notice noticeFunc) (provider.Spec, error) {
	spec := o.Machine
	if err := providers.CheckSize(o.Provider, p, spec.Size, spec.Location); err != nil {
		return spec, err
	}
	if p.Traits().Rented {
		size, location := o.Project.Settings.Rental(o.Provider)
		spec.Size = cmp.Or(spec.Size, checkpoint.Size, o.Suggested.Size, size)
		spec.Location = cmp.Or(spec.Location, checkpoint.Location, location)
	}
	suggested := o.Suggested.Image != "" || o.Suggested.MemoryMiB > 0 || o.Suggested.CPUs > 0
	switch {
	case suggested && providers.All[o.Provider].Sandbox:
		notice("The %s provider has no image, memory or CPU settings, so those in %s do not apply.", o.Provider, schema.FileName)
	case suggested && p.Traits().Rented:
		notice("The image, memory and CPU settings in %s do not apply to a rented machine: --size chooses one.", schema.FileName)
	default:
		spec.Image = cmp.Or(spec.Image, o.Suggested.Image)
		spec.CPUs = cmp.Or(spec.CPUs, o.Suggested.CPUs)
		if !spec.NoMemoryLimit {
			spec.MemoryMiB = cmp.Or(spec.MemoryMiB, o.Suggested.MemoryMiB)
		}
	}
	spec, err := chooseDefaultLimits(o, p.Traits(), spec)
	if err != nil {
		return spec, err
	}
	err = providers.Configure(o.Provider, &spec, o.Project.Settings)
	if checkpoint.ID != "" {
		spec.Image = ""
		spec.Snapshot = checkpoint.ID
	}
	return spec, err
}

// chooseNetwork returns what the box may reach, and refuses what its provider cannot enforce.
// like is the box that it clones or restores, if any.
func chooseNetwork(o CreateOptions, p provider.Provider, like *store.Box, notice noticeFunc) (network.Policy, error) {
	policy, err := baseNetwork(o, like)
	if err != nil {
		return policy, err
	}
	_, hasFirewall := p.(provider.Firewaller)
	wouldGetFirewall := hasFirewall && policy.IsOpen() && policy.Mode != network.LAN
	if o.Machine.Engine && wouldGetFirewall {
		policy.Mode = network.LAN
		notice("--docker implies --network lan: a privileged box could remove its firewall, so it reaches your LAN, other containers and the host.")
	}
	if policy.IsOpen() && !p.Traits().Offline && !hasFirewall {
		if len(o.Network.Endpoints) > 0 {
			return policy, fmt.Errorf("--allow-endpoint does nothing for an open box on %s, which is not on your network\n"+
				"Leave it out, or choose another --provider", o.Provider)
		}
		policy.Endpoints = nil
	}
	if err := policy.Allow(o.Network.Endpoints...); err != nil || policy.IsOpen() {
		return policy, err
	}
	if !p.Traits().Isolates {
		return policy, fmt.Errorf("the network %s is %w by %s, which cannot cut a box off from the network\n"+
			"Choose another --provider, or pass --network open", policy.Mode, provider.ErrUnsupported, o.Provider)
	} else if o.Machine.Engine {
		return policy, fmt.Errorf("the network %s is %w with --docker: a privileged box could give itself a route\n"+
			"Do without the engine, or pass --network open", policy.Mode, provider.ErrUnsupported)
	}
	return policy, nil
}

// baseNetwork returns the policy without the command line's endpoints: that of like, or else that of the settings.
func baseNetwork(o CreateOptions, like *store.Box) (network.Policy, error) {
	if like != nil && o.Network.Mode == "" {
		policy := like.Network
		if like.Engine && policy.Mode == network.LAN {
			// The engine implied the LAN, and does so again if this box has one.
			policy.Mode = network.Open
		}
		return policy, nil
	}
	policy := network.Policy{Mode: cmp.Or(o.Network.Mode, network.Mode(o.Project.Settings.Network))}
	if o.Unattended && o.Network.Mode == "" && policy.IsOpen() {
		policy.Mode = network.Restricted
	}
	endpoints, err := network.ParseEndpoints(o.Project.Settings.AllowEndpoints)
	if err != nil {
		return policy, fmt.Errorf("the setting box.allowEndpoints: %w", err)
	}
	err = policy.Allow(endpoints...)
	return policy, err
}

// withNetwork sets a machine's route and firewall from the box's record, which may have changed while the box was queued.
func withNetwork(spec provider.Spec, box store.Box, p provider.Provider) provider.Spec {
	if _, hasFirewall := p.(provider.Firewaller); !hasFirewall {
		return spec
	}
	spec.NoRoute = spec.NoRoute || box.Offline
	// A box with a route of its own reaches only the public internet, unless it is on the LAN.
	if !box.Proxied() && box.Network.Mode != network.LAN && !box.Engine {
		spec.PublicOnly = true
		spec.Endpoints = network.Strings(box.Network.Endpoints)
	}
	return spec
}
