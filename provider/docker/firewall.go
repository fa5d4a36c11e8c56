package docker

import (
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"
	"golang.org/x/sync/errgroup"

	"agentbox/internal/firewall"
	"agentbox/internal/link"
	"agentbox/internal/network"
	"agentbox/provider"
	"agentbox/provider/internal/allowlist"
)

// Each start of a container has a new network namespace with no rules. So its first process is the
// guest, which waits for a helper container to load them, and root in the box must have no say in what that path leads to.
//
// The box could rename /opt. It could also make /etc/resolv.conf a link, to have that file, which it can
// write, mounted over a program such as the engine's init. But /dev is new at each start, and the engine mounts deeper paths later.
const (
	trustedGuestDir  = "/dev/agentbox/guest"
	trustedGuestPath = trustedGuestDir + "/" + link.GuestName
)

func trustedGuestMount(volume string) mount.Mount {
	return mount.Mount{Type: mount.TypeVolume, Source: volume, Target: trustedGuestDir, ReadOnly: true, VolumeOptions: &mount.VolumeOptions{NoCopy: true}}
}

// checkFirewall refuses a container in which files of the box's could run before the rules are in.
func (e *engine) checkFirewall(spec provider.Spec, image boxImage) error {
	if spec.Engine || spec.NoRoute {
		return fmt.Errorf("a firewall is %w for a container that is privileged or has no route", provider.ErrUnsupported)
	}
	if image.hasVolumes {
		return fmt.Errorf("%w: the image declares a volume, which could be mounted over the guest", provider.ErrNoFirewall)
	}
	// ensureGuest reports a guest that is missing.
	if guest, err := e.config.Guest(image.arch); err == nil && needsLoader(guest.Path) {
		return fmt.Errorf("%w: this agentbox is linked dynamically, and would load the box's libraries; `make install` builds one that is not", provider.ErrNoFirewall)
	}
	return nil
}

func needsLoader(program string) bool {
	file, err := elf.Open(program)
	if err != nil {
		return false
	}
	defer file.Close()
	return slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP })
}

// launchWithFirewall makes the box's container, starts it and gives it its rules.
func (e *engine) launchWithFirewall(ctx context.Context, spec provider.Spec, config *container.Config, host *container.HostConfig, guest mount.Mount) error {
	config.Entrypoint = []string{trustedGuestPath}
	config.Cmd = []string{"firewall", "init", guestPath, "boot"}
	host.Init = new(false)
	host.Mounts = append(host.Mounts, trustedGuestMount(guest.Source))
	// A packet socket would pass by the rules.
	host.CapDrop = []string{"NET_RAW"}
	// Podman's own default may be another kind of network.
	host.NetworkMode = "bridge"
	created, err := e.createContainer(ctx, containerName(spec.ID), config, host)
	if err != nil {
		return err
	}
	l := &loading{
		engine: e, id: spec.ID, isNew: true, dialable: spec.Dialable,
		machine: machine{container: created, state: provider.Stopped, image: config.Image, guestVolume: guest.Source},
		record:  allowlist.Record{Endpoints: spec.Endpoints},
	}
	return e.exclusively(ctx, firewallLock(spec.ID), "", func() error { return l.run(ctx) })
}

func firewallLock(id string) string { return "firewall-" + id }

// withFirewall lends use a box's container and record as they are, while no other process loads its rules.
func (e *engine) withFirewall(ctx context.Context, id string, use func(*loading) error) error {
	return e.exclusively(ctx, firewallLock(id), "", func() error {
		m, err := e.findIn(ctx, id, provider.Stopped, provider.Running, provider.Paused)
		if err != nil {
			return err
		}
		record, err := allowlist.Read(e.config, id)
		if err != nil {
			return err
		}
		return use(&loading{engine: e, id: id, machine: m, record: record})
	})
}

func (e *engine) restartWithFirewall(ctx context.Context, id string) error {
	return e.withFirewall(ctx, id, func(l *loading) error { return l.run(ctx) })
}

// ensureFirewall loads the rules of a running container, unless it has had them since it started.
func (e *engine) ensureFirewall(ctx context.Context, id string, m machine) error {
	if !m.firewalled {
		return nil
	}
	return e.withFirewall(ctx, id, func(l *loading) error {
		if l.machine.state == provider.Stopped || l.record.LoadedFor == l.machine.startedAt {
			return nil
		}
		return l.run(ctx)
	})
}

func (e *engine) Firewall(id string) (provider.Firewall, error) {
	record, err := allowlist.Read(e.config, id)
	return record.Firewall, err
}

func (e *engine) SetEndpoints(ctx context.Context, id string, endpoints []string) error {
	return e.withFirewall(ctx, id, func(l *loading) error {
		if !l.machine.firewalled {
			return fmt.Errorf("the container %s has no firewall", containerName(id))
		}
		l.record.Endpoints = endpoints
		if l.machine.state == provider.Stopped {
			return allowlist.Write(e.config, id, l.record)
		}
		return l.run(ctx)
	})
}

func (e *engine) forgetFirewall(id string) error {
	return errors.Join(allowlist.Remove(e.config, id), os.RemoveAll(e.lockPath(firewallLock(id))))
}

// loading is one load of a box's rules.
type loading struct {
	*engine
	id      string
	machine machine
	record  allowlist.Record
	// isNew is set for a container that has never run, whose resolv.conf is still the engine's.
	isNew    bool
	dialable func()
}

// run starts the container if it is stopped, and loads its rules. All that can overlap with that start does.
func (l *loading) run(ctx context.Context) error {
	var (
		before   = l.machine
		loader   *helper
		networks []netip.Prefix
		request  firewall.Request
		startErr error
		group    errgroup.Group
	)
	defer func() { loader.close(ctx) }()
	group.Go(func() (err error) {
		if startErr = l.start(ctx); startErr == nil && l.mayShareKernel() {
			networks, err = l.engineNetworks(ctx, l.id, l.machine)
		}
		return err
	})
	if !l.mayShareKernel() {
		group.Go(func() (err error) {
			networks, err = l.engineNetworks(ctx, l.id, before)
			return err
		})
	}
	group.Go(func() (err error) {
		loader, err = l.newHelper(ctx, l.id, before, "load", container.NetworkMode("container:"+before.container), "NET_ADMIN")
		return err
	})
	group.Go(func() (err error) {
		request.Allowed, err = allowlist.Resolve(ctx, l.config, l.record.Endpoints)
		return err
	})
	if !l.isNew {
		// Root in the box may have edited its resolv.conf, and the engine keeps that.
		group.Go(func() error {
			survey, err := l.survey(ctx, l.id, before, "bridge")
			l.record.Resolvers = survey.Resolvers
			return err
		})
	}
	err := group.Wait()
	if startErr != nil {
		return startErr
	}
	if err == nil {
		err = l.load(ctx, loader, request, networks)
	}
	return l.explain(ctx, err)
}

func (l *loading) start(ctx context.Context) (err error) {
	if l.machine.state != provider.Stopped {
		return nil
	}
	if err := l.startContainer(ctx, l.machine.container); err != nil {
		return err
	}
	if l.dialable != nil {
		l.dialable()
	}
	l.machine, err = l.findIn(ctx, l.id, provider.Running)
	return err
}

func (l *loading) load(ctx context.Context, loader *helper, request firewall.Request, engineNetworks []netip.Prefix) error {
	// The engine may be in a virtual machine, or elsewhere.
	own, err := network.OwnNetworks()
	if err != nil {
		return err
	}
	request.Blocked = network.BlockedIPv4(append(own, engineNetworks...))
	request.Allowed = append(request.Allowed, l.record.Resolvers...)
	request.AllowResolvers = l.isNew
	var loaded bool
	if err := loader.run(ctx, request, &loaded); err != nil {
		return err
	}
	l.record.Firewall = provider.FirewallEnforced
	l.record.LoadedFor = l.machine.startedAt
	l.record.Blocked = request.Blocked
	return allowlist.Write(l.config, l.id, l.record)
}

// explain marks the failure of a first load, after which the box can still be made with no route.
func (l *loading) explain(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case l.isNew && !errors.Is(err, provider.ErrUnavailable):
		return fmt.Errorf("%w: %w", provider.ErrNoFirewall, err)
	}
	return fmt.Errorf("load the box's firewall: %w", err)
}
