package docker

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"
	"github.com/docker/docker/api/types/volume"

	"agentbox/internal/link"
	"agentbox/provider"
)

// A guest volume is labelled with a random serial when it is made, and once it is full, a receipt of
// that name is written on the host. So a volume that a crash left half full, or that was removed and
// made again, has no receipt, and the next create fills it.

func (e *engine) volumeName(guest provider.Guest) string {
	return "agentbox-guest-" + e.config.Installation + "-" + guest.Hash
}

func fillerName(volume string) string { return volume + "-fill" }

func (e *engine) receipt(v volume.Volume) string {
	return filepath.Join(e.config.Dir, "filled-"+filepath.Base(v.Labels[labelSerial]))
}

// ensureGuest returns the mount that gives a container of the image its guest.
func (e *engine) ensureGuest(ctx context.Context, image boxImage) (mount.Mount, error) {
	guest, err := e.config.Guest(image.arch)
	if err != nil {
		return mount.Mount{}, fmt.Errorf("find the guest for %s: %w", image.name, err)
	}
	name := e.volumeName(guest)
	full, err := e.isFull(ctx, name)
	if err == nil && !full {
		err = e.exclusively(ctx, "guest", "", func() error {
			if full, err := e.isFull(ctx, name); err != nil || full {
				return err
			}
			return e.fill(ctx, name, image, guest)
		})
	}
	return e.guestMount(name, image.arch), err
}

// guestMount also makes the volume, if the engine lacks it.
func (e *engine) guestMount(name, arch string) mount.Mount {
	return mount.Mount{
		Type: mount.TypeVolume, Source: name, Target: link.GuestDir, ReadOnly: true,
		VolumeOptions: &mount.VolumeOptions{
			NoCopy: true,
			Labels: map[string]string{labelInstallation: e.config.Installation, labelArch: arch, labelSerial: rand.Text()},
		},
	}
}

func (e *engine) isFull(ctx context.Context, name string) (bool, error) {
	found, err := e.api.VolumeInspect(ctx, name)
	if errdefs.IsNotFound(err) {
		return false, nil
	} else if err != nil {
		return false, e.failed("inspect the guest's volume", err)
	}
	_, err = os.Stat(e.receipt(found))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// fill copies the guest in through a container that never runs: the API has no other way into a volume.
func (e *engine) fill(ctx context.Context, name string, image boxImage, guest provider.Guest) error {
	program, err := os.ReadFile(guest.Path)
	if err != nil {
		return fmt.Errorf("read the guest: %w", err)
	}
	content, err := archive(link.GuestName, 0o755, program)
	if err != nil {
		return err
	}
	ctx, cancel := settled(ctx)
	defer cancel()

	if err := e.removeContainer(ctx, fillerName(name)); err != nil {
		return err
	}
	writable := e.guestMount(name, image.arch)
	writable.ReadOnly = false
	// Podman would make it without its labels.
	if _, err := e.api.VolumeCreate(ctx, volume.CreateOptions{Name: name, Labels: writable.VolumeOptions.Labels}); err != nil && !errdefs.IsConflict(err) {
		return e.failed("make the guest's volume", err)
	}
	filler, err := e.createContainer(ctx, fillerName(name),
		&container.Config{Image: image.name, Entrypoint: []string{guestPath}, Labels: map[string]string{labelInstallation: e.config.Installation}},
		&container.HostConfig{Mounts: []mount.Mount{writable}, NetworkMode: "none"})
	if err != nil {
		return err
	}
	filled, err := e.api.VolumeInspect(ctx, name)
	if err == nil {
		err = e.api.CopyToContainer(ctx, filler, link.GuestDir, content, container.CopyToContainerOptions{})
	}
	if err := errors.Join(e.failed("copy the guest to the engine", err), e.removeContainer(ctx, filler)); err != nil {
		return err
	}
	return os.WriteFile(e.receipt(filled), nil, 0o600)
}
