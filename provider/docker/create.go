package docker

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"os"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"

	"agentbox/internal/link"
	"agentbox/provider"
	"agentbox/provider/internal/outage"
)

const guestPath = link.GuestDir + "/" + link.GuestName

func containerName(id string) string { return "agentbox-" + id }

func (e *engine) Create(ctx context.Context, spec provider.Spec) error {
	if err := e.reach(ctx); err != nil {
		return err
	}
	if len(spec.Shares) > 0 && !e.Traits().HostDisk {
		return fmt.Errorf("sharing %s is %w by the engine at %s, which is not on this machine",
			spec.Shares[0].Host, provider.ErrUnsupported, e.endpoint.host)
	}
	for _, share := range spec.Shares {
		// Podman would make the folder.
		if _, err := os.Stat(share.Host); err != nil {
			return fmt.Errorf("share a folder: %w", err)
		}
	}
	if spec.NoRoute && spec.Engine {
		return fmt.Errorf("taking the route away is %w for a privileged container", provider.ErrUnsupported)
	}
	image, err := e.imageFor(ctx, spec)
	if err == nil && spec.PublicOnly {
		err = e.checkFirewall(spec, image)
	}
	if err != nil {
		return err
	}
	guest, err := e.ensureGuest(ctx, image)
	if err != nil {
		return err
	}
	return outage.Unmark(e.launch(ctx, spec, image, guest))
}

// launch makes the box's container, and starts it.
func (e *engine) launch(ctx context.Context, spec provider.Spec, image boxImage, guest mount.Mount) error {
	config := e.boxConfig(spec, image)
	host := boxHostConfig(spec, guest)
	if spec.NoRoute {
		// Without a network the engine leaves the host name out of /etc/hosts, and sudo complains.
		host.NetworkMode, host.ExtraHosts = "none", []string{spec.Hostname() + ":127.0.0.1"}
	}
	if spec.PublicOnly {
		return e.launchWithFirewall(ctx, spec, config, host, guest)
	}
	if spec.Engine {
		e.nestEngine(spec.ID, config, host)
	}
	id, err := e.createContainer(ctx, containerName(spec.ID), config, host)
	if err == nil && spec.Engine {
		err = e.requireDockerd(ctx, id, spec)
	}
	if err != nil {
		return err
	}
	err = e.startContainer(ctx, id)
	if err != nil && spec.Engine {
		return fmt.Errorf("%w\n--docker needs an engine that can run privileged containers: use another, or leave the flag out", err)
	}
	return err
}

func (e *engine) imageFor(ctx context.Context, spec provider.Spec) (boxImage, error) {
	switch {
	case spec.Snapshot != "":
		return e.snapshotImage(ctx, spec.Snapshot)
	case spec.Engine && cmp.Or(spec.Image, DefaultImage()) == DefaultImage():
		return e.ensureImage(ctx, engineImage())
	}
	return e.ensureImage(ctx, spec.Image)
}

func (e *engine) createContainer(ctx context.Context, name string, config *container.Config, host *container.HostConfig) (string, error) {
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	ctx, cancel := settled(ctx)
	defer cancel()

	created, err := e.api.ContainerCreate(ctx, config, host, nil, nil, name)
	for _, warning := range created.Warnings {
		fmt.Fprintln(e.config.Progress, "Docker warns:", warning)
	}
	return created.ID, e.failed("create the container "+name, err)
}

// boxConfig overrides all that an image says about how to run it, except its environment.
func (e *engine) boxConfig(spec provider.Spec, image boxImage) *container.Config {
	return &container.Config{
		Image:       image.name,
		Hostname:    spec.Hostname(),
		User:        "0:0",
		WorkingDir:  "/",
		Entrypoint:  []string{guestPath},
		Cmd:         []string{"boot"},
		StopSignal:  "SIGTERM",
		Healthcheck: &container.HealthConfig{Test: []string{"NONE"}},
		Labels:      map[string]string{labelInstallation: e.config.Installation, labelBox: spec.ID, labelSnapshot: spec.Snapshot},
	}
}

func boxHostConfig(spec provider.Spec, guest mount.Mount) *container.HostConfig {
	mounts := []mount.Mount{guest}
	for _, share := range spec.Shares {
		mounts = append(mounts, mount.Mount{
			Type: mount.TypeBind, Source: share.Host, Target: share.Box, ReadOnly: true,
			// Older engines would leave a mount below the share writable.
			BindOptions: &mount.BindOptions{NonRecursive: true},
		})
	}
	memory := int64(spec.MemoryMiB) << 20
	return &container.HostConfig{
		Init:   new(true),
		Mounts: mounts,
		// MemorySwap counts memory and swap together, so the limit cannot be dodged by swapping.
		Resources: container.Resources{Memory: memory, MemorySwap: memory, NanoCPUs: int64(math.Round(spec.CPUs * 1e9))},
	}
}
