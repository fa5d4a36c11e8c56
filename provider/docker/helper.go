package docker

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"
)

const maxHelperAnswer = 1 << 20

// helper is a container that runs one firewall command of a box's guest, and then goes.
// It needs an image, but runs nothing of it.
type helper struct {
	*engine
	container string
	streams   types.HijackedResponse
	answered  bool
}

func (e *engine) helperPrefix() string { return "agentbox-helper-" + e.config.Installation + "-" }

// newHelper makes the container but does not start it. The caller closes it.
func (e *engine) newHelper(ctx context.Context, id string, m machine, command string, network container.NetworkMode, capabilities ...string) (*helper, error) {
	config := &container.Config{
		Image: m.image, User: "0:0", WorkingDir: "/",
		Entrypoint: []string{trustedGuestPath}, Cmd: []string{"firewall", command},
		OpenStdin: true, StdinOnce: true, AttachStdin: true, AttachStdout: true, AttachStderr: true,
		Healthcheck: &container.HealthConfig{Test: []string{"NONE"}},
		Labels:      map[string]string{labelInstallation: e.config.Installation, labelHelper: id},
	}
	host := &container.HostConfig{
		NetworkMode: network, CapDrop: []string{"ALL"}, CapAdd: capabilities,
		Init: new(false), AutoRemove: true, LogConfig: container.LogConfig{Type: "none"},
		Mounts: []mount.Mount{trustedGuestMount(m.guestVolume)},
	}
	created, err := e.createContainer(ctx, e.helperPrefix()+rand.Text(), config, host)
	if errdefs.IsNotFound(err) && m.image != DefaultImage() {
		// A container outlives an image that is removed by force.
		if _, err := e.ensureImage(ctx, DefaultImage()); err != nil {
			return nil, err
		}
		m.image = DefaultImage()
		return e.newHelper(ctx, id, m, command, network, capabilities...)
	}
	if err != nil {
		return nil, err
	}
	h := &helper{engine: e, container: created}
	h.streams, err = hijack(ctx, func() (types.HijackedResponse, error) {
		return e.api.ContainerAttach(ctx, created, container.AttachOptions{Stream: true, Stdin: true, Stdout: true, Stderr: true})
	})
	if err != nil {
		return nil, errors.Join(e.failed("attach to a helper container", err), h.remove(ctx))
	}
	return h, nil
}

// run starts the helper, sends it the request if there is one, and reads its answer. It does not wait for the container to go.
func (h *helper) run(ctx context.Context, request, answer any) error {
	defer context.AfterFunc(ctx, h.streams.Close)()
	if err := h.api.ContainerStart(ctx, h.container, container.StartOptions{}); err != nil {
		return h.failed("start a helper container", err)
	}
	if request != nil {
		// If the helper has ended, its complaint says more than the failure to write.
		_ = json.NewEncoder(h.streams.Conn).Encode(request)
	}
	output := io.LimitReader(&execStream{frames: h.streams.Reader}, maxHelperAnswer)
	if err := json.NewDecoder(output).Decode(answer); err != nil {
		return fmt.Errorf("run a helper container: %w", err)
	}
	h.answered = true
	return nil
}

// close removes a helper that will not go by itself. One that it fails to remove goes with the box.
func (h *helper) close(ctx context.Context) {
	if h == nil {
		return
	}
	h.streams.Close()
	if !h.answered {
		_ = h.remove(ctx)
	}
}

func (h *helper) remove(ctx context.Context) error {
	ctx, cancel := settled(ctx)
	defer cancel()
	return h.removeContainer(ctx, h.container)
}

// removeHelpers removes those of a box that are still going, or that a killed command left.
func (e *engine) removeHelpers(ctx context.Context, id string) error {
	helpers, err := e.api.ContainerList(ctx, container.ListOptions{All: true, Filters: e.ours(labelHelper + "=" + id)})
	err = e.failed("list containers", err)
	for _, h := range helpers {
		err = errors.Join(err, e.removeContainer(ctx, h.ID))
	}
	return err
}

// strayHelpers names those that the engine made for a killed command after their box had gone.
func (e *engine) strayHelpers(ctx context.Context) ([]string, error) {
	if err := e.reach(ctx); err != nil {
		return nil, err
	}
	helpers, err := e.api.ContainerList(ctx, container.ListOptions{All: true, Filters: e.ours(labelHelper)})
	if err != nil {
		return nil, e.failed("list containers", err)
	}
	ids, err := e.List(ctx)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, h := range helpers {
		if len(h.Names) > 0 && !slices.Contains(ids, h.Labels[labelHelper]) {
			names = append(names, strings.TrimPrefix(h.Names[0], "/"))
		}
	}
	return names, nil
}
