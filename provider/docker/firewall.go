package docker

import (
	"context"
	"crypto/sha256"
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"
	"github.com/gofrs/flock"

	"agentbox/internal/link"
	"agentbox/internal/ondisk"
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
	// Once the guest has answered, it is too late to do without a firewall. So the engine must have loaded one before.
	early := spec.QuietStart && config.Image == DefaultImage() && ondisk.Exists(e.proofPath())
	config.OpenStdin = early
	created, err := e.createContainer(ctx, containerName(spec.ID), config, host)
	if err != nil {
		return err
	}
	l := &loading{
		engine: e, id: spec.ID, isNew: true, early: early, dialable: spec.Dialable,
		machine: machine{container: created, state: provider.Stopped, image: config.Image, guestVolume: guest.Source},
		record:  allowlist.Record{Endpoints: spec.Endpoints},
	}
	err = e.exclusively(ctx, firewallLock(spec.ID), "", func() error { return l.run(ctx) })
	if err == nil {
		return os.WriteFile(e.proofPath(), nil, 0o600)
	}
	if errors.Is(err, provider.ErrNoFirewall) {
		return errors.Join(err, os.RemoveAll(e.proofPath()))
	}
	return err
}

// proofPath names an empty file that exists if the engine loaded the firewall of its last box.
func (e *engine) proofPath() string {
	return filepath.Join(e.config.Dir, fmt.Sprintf("loads-firewalls-%.8x", sha256.Sum256([]byte(e.Place()))))
}

func firewallLock(id string) string { return "firewall-" + id }

// isLoading reports whether a process is seeing to the box's rules now.
func (e *engine) isLoading(id string) bool {
	lock := flock.New(e.lockPath(firewallLock(id)))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}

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
func (e *engine) ensureFirewall(ctx context.Context, id string) error {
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
