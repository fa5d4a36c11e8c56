package docker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/pkg/stdcopy"

	"agentbox/provider"
)

const (
	stopGraceSeconds = 3
	maxBootLog       = 64 << 10
)

// machine is a box's container, as the engine last described it.
type machine struct {
	container string
	state     provider.State
	// snapshot is the one that it started from, if any.
	snapshot string
	// firewalled is set if its first process waits for the firewall. The rest is what loading that takes.
	firewalled  bool
	image       string
	guestVolume string
	startedAt   string
	pid         int
}

// freezing is the last pause or unpause that this process has asked for.
type freezing struct {
	id     string
	before provider.State
	at     time.Time
}

// find waits out the moment in which an engine, handling a late event of the pause or unpause before, shows the old state again.
func (e *engine) find(ctx context.Context, id string) (machine, error) {
	for {
		m, err := e.inspect(ctx, id)
		if last := e.frozen.Load(); err != nil || last == nil || last.id != id || last.before != m.state || time.Since(last.at) > time.Second {
			return m, err
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// inspect takes a container that another installation made for a missing one.
func (e *engine) inspect(ctx context.Context, id string) (machine, error) {
	if err := e.reach(ctx); err != nil {
		return machine{}, err
	}
	found, err := e.api.ContainerInspect(ctx, containerName(id))
	switch {
	case errdefs.IsNotFound(err):
		return machine{state: provider.Missing}, nil
	case err != nil:
		return machine{}, e.failed("inspect the container "+containerName(id), err)
	case found.Config.Labels[labelInstallation] != e.config.Installation:
		return machine{state: provider.Missing}, nil
	}
	m := machine{
		container: found.ID, state: provider.Stopped, snapshot: found.Config.Labels[labelSnapshot],
		image: found.Image, startedAt: found.State.StartedAt, pid: found.State.Pid,
	}
	for _, mounted := range found.Mounts {
		if mounted.Destination == trustedGuestDir {
			m.firewalled = true
			m.guestVolume = mounted.Name
		}
	}
	if found.State.Paused {
		m.state = provider.Paused
	} else if found.State.Running {
		m.state = provider.Running
	}
	return m, nil
}

// findIn fails unless the machine is in one of the states.
func (e *engine) findIn(ctx context.Context, id string, states ...provider.State) (machine, error) {
	m, err := e.find(ctx, id)
	if err == nil && !slices.Contains(states, m.state) {
		err = fmt.Errorf("the container %s is %s", containerName(id), m.state)
	}
	return m, err
}

func (e *engine) State(ctx context.Context, id string) (provider.State, error) {
	m, err := e.find(ctx, id)
	return m.state, err
}

func (e *engine) Start(ctx context.Context, id string) error {
	m, err := e.findIn(ctx, id, provider.Stopped, provider.Running, provider.Paused)
	if err != nil || m.state != provider.Stopped {
		return err
	}
	if m.firewalled {
		return e.restartWithFirewall(ctx, id)
	}
	return e.startContainer(ctx, m.container)
}

func (e *engine) startContainer(ctx context.Context, name string) error {
	return e.failed("start the container", e.api.ContainerStart(ctx, name, container.StartOptions{}))
}

func (e *engine) Stop(ctx context.Context, id string) error {
	m, err := e.findIn(ctx, id, provider.Stopped, provider.Running, provider.Paused)
	if err != nil || m.state == provider.Stopped {
		return err
	}
	// Docker would thaw it by itself, and Podman does not.
	if m.state == provider.Paused {
		if err := e.Unpause(ctx, id); err != nil {
			return err
		}
	}
	return e.failed("stop the container", e.api.ContainerStop(ctx, m.container, container.StopOptions{Timeout: new(stopGraceSeconds)}))
}

func (e *engine) Pause(ctx context.Context, id string) error {
	return e.freeze(ctx, id, provider.Paused, "pause the container", e.api.ContainerPause)
}

func (e *engine) Unpause(ctx context.Context, id string) error {
	return e.freeze(ctx, id, provider.Running, "unpause the container", e.api.ContainerUnpause)
}

func (e *engine) freeze(ctx context.Context, id string, to provider.State, doing string, request func(context.Context, string) error) error {
	m, err := e.findIn(ctx, id, provider.Running, provider.Paused)
	if err != nil || m.state == to {
		return err
	}
	if err = request(ctx, m.container); err == nil {
		e.frozen.Store(&freezing{id: id, before: m.state, at: time.Now()})
	}
	return e.failed(doing, err)
}

func (e *engine) Destroy(ctx context.Context, id string) error {
	m, err := e.find(ctx, id)
	if err != nil {
		return err
	}
	if !m.firewalled {
		return e.destroy(ctx, id, m)
	}
	// A load that is under way would make helpers after they had been removed.
	return e.exclusively(ctx, firewallLock(id), "", func() error { return e.destroy(ctx, id, m) })
}

func (e *engine) destroy(ctx context.Context, id string, m machine) error {
	// Podman removes no container whose network another has joined.
	if err := e.removeHelpers(ctx, id); err != nil {
		return err
	}
	if m.state != provider.Missing {
		if err := e.removeContainer(ctx, m.container); err != nil {
			return err
		}
	}
	if err := e.forgetFirewall(id); err != nil || m.snapshot == "" {
		return err
	}
	return e.releaseSnapshot(ctx, m.snapshot)
}

// removeContainer returns once the container and its anonymous volumes are gone, whoever removed them.
func (e *engine) removeContainer(ctx context.Context, name string) error {
	err := e.api.ContainerRemove(ctx, name, container.RemoveOptions{Force: true, RemoveVolumes: true})
	if errdefs.IsConflict(err) && strings.Contains(err.Error(), "already in progress") {
		err = e.awaitRemoval(ctx, name)
	}
	if errdefs.IsNotFound(err) {
		return nil
	}
	return e.failed("remove the container", err)
}

func (e *engine) awaitRemoval(ctx context.Context, name string) error {
	removed, failed := e.api.ContainerWait(ctx, name, container.WaitConditionRemoved)
	select {
	case err := <-failed:
		return err
	case result := <-removed:
		if result.Error != nil && result.Error.Message != "" {
			return errors.New(result.Error.Message)
		}
		return nil
	}
}

func (e *engine) List(ctx context.Context) ([]string, error) {
	boxes, err := e.boxes(ctx)
	var ids []string
	for _, box := range boxes {
		ids = append(ids, box.Labels[labelBox])
	}
	return ids, err
}

// boxes goes by name as well as by label, since a container inherits the labels of a committed box.
func (e *engine) boxes(ctx context.Context) ([]container.Summary, error) {
	if err := e.reach(ctx); err != nil {
		return nil, err
	}
	labelled, err := e.api.ContainerList(ctx, container.ListOptions{All: true, Filters: e.ours(labelBox)})
	return slices.DeleteFunc(labelled, func(c container.Summary) bool {
		return !slices.Contains(c.Names, "/"+containerName(c.Labels[labelBox]))
	}), e.failed("list containers", err)
}

// ours selects this installation's resources that have the label.
func (e *engine) ours(label string) filters.Args {
	return filters.NewArgs(filters.Arg("label", labelInstallation+"="+e.config.Installation), filters.Arg("label", label))
}

func (e *engine) BootLog(ctx context.Context, id string) (string, error) {
	m, err := e.findIn(ctx, id, provider.Stopped, provider.Running, provider.Paused)
	if err != nil {
		return "", err
	}
	logs, err := e.api.ContainerLogs(ctx, m.container, container.LogsOptions{ShowStdout: true, ShowStderr: true, Tail: "20"})
	if err != nil {
		return "", e.failed("read the container's log", err)
	}
	defer logs.Close()

	var text strings.Builder
	_, err = stdcopy.StdCopy(&text, &text, io.LimitReader(logs, maxBootLog))
	return strings.TrimSpace(text.String()), e.failed("read the container's log", err)
}
