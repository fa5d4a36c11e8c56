package docker

import (
	"context"
	"fmt"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"

	"agentbox/provider"
)

// dockerdPaths are where a box's guest finds an engine to start.
var dockerdPaths = []string{"/usr/sbin/dockerd", "/usr/bin/dockerd", "/usr/local/bin/dockerd", "/usr/local/sbin/dockerd"}

// nestEngine lets a container run an engine of its own, and tells its guest to start one.
func (e *engine) nestEngine(id string, config *container.Config, host *container.HostConfig) {
	config.Env = append(config.Env, "AGENTBOX_ENGINE=1")
	host.Privileged = true
	// An overlay cannot be stacked on the container's own. The volume is anonymous, so it is removed with the container.
	host.Mounts = append(host.Mounts, mount.Mount{
		Type: mount.TypeVolume, Target: "/var/lib/docker",
		VolumeOptions: &mount.VolumeOptions{NoCopy: true, Labels: map[string]string{labelInstallation: e.config.Installation, labelBox: id}},
	})
}

// requireDockerd fails if the image has no dockerd, so that no privileged box is made for nothing.
func (e *engine) requireDockerd(ctx context.Context, containerID string, spec provider.Spec) error {
	for _, path := range dockerdPaths {
		if _, err := e.api.ContainerStatPath(ctx, containerID, path); !errdefs.IsNotFound(err) {
			return e.wrap("look for dockerd in the image", err)
		}
	}
	if spec.Snapshot != "" {
		return fmt.Errorf("--docker is %w by this checkpoint, which has no dockerd: take one of a box made with --docker, or pass --snapshot none",
			provider.ErrUnsupported)
	}
	return fmt.Errorf("--docker is %w by the image %s, which has no dockerd: install Docker in it, or leave out --image", provider.ErrUnsupported, spec.Image)
}
