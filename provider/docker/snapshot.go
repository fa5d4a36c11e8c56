package docker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/image"
	"golang.org/x/sync/errgroup"

	"agentbox/provider"
)

// A snapshot is an image. It is committed not from the box but from a scratch container of the base
// image, which never runs and is given only the files to keep. So nothing else is in any layer.
// Deleted while boxes use it, the image moves to the retired repository until the last has gone.
const (
	snapshotRepository = "agentbox/snapshot"
	retiredRepository  = "agentbox/retired-snapshot"
)

// neverKept is what the engine puts in each container, and what names or belongs to a box's own engine.
var neverKept = []string{
	changesFile, path.Dir(trustedGuestDir), "/sbin/docker-init", "/usr/sbin/docker-init",
	"/etc/docker/key.json", "/run/docker", "/run/docker.pid", "/run/docker.sock", "/run/containerd",
}

func (e *engine) snapshotTag(repository, snapshot string) string {
	return repository + ":" + e.config.Installation + "-" + snapshot
}

func (e *engine) scratchName(snapshot string) string {
	return "agentbox-snapshot-" + e.config.Installation + "-" + snapshot
}

func (e *engine) Snapshot(ctx context.Context, id, snapshot string, omit []string) error {
	if err := e.refusePodman(ctx); err != nil {
		return err
	}
	m, err := e.findIn(ctx, id, provider.Running)
	if err == nil && m.firewalled {
		// The box's own tar is about to run.
		err = e.ensureFirewall(ctx, id)
	}
	if err != nil {
		return err
	}
	if _, err := e.inspectImage(ctx, e.snapshotTag(snapshotRepository, snapshot)); err == nil {
		return fmt.Errorf("there is already a snapshot %s", snapshot)
	} else if !errdefs.IsNotFound(err) {
		return err
	}
	box, err := e.api.ContainerInspect(ctx, m.container)
	if err != nil {
		return e.failed("inspect the container", err)
	}
	omitted, err := omittedFrom(box, omit)
	if err != nil {
		return err
	}
	changed, err := e.changesOf(ctx, box, snapshot)
	if err != nil {
		return err
	}
	changed.forget(omitted)

	base := box.Image
	if box.Config.Labels[labelSnapshot] != "" {
		base = box.Config.Labels[labelBase]
	}
	return e.withScratch(ctx, snapshot, base, func(scratch string) error {
		if err := e.copyChanges(ctx, box.ID, scratch, changed); err != nil {
			return e.failed("copy the box's files", err)
		}
		// The engine would finish an abandoned commit anyway, possibly after the clean-up.
		_, err := e.api.ContainerCommit(context.WithoutCancel(ctx), scratch, container.CommitOptions{Reference: e.snapshotTag(snapshotRepository, snapshot)})
		return e.failed("commit the snapshot", err)
	})
}

func omittedFrom(box container.InspectResponse, omit []string) (pathSet, error) {
	omitted := pathSet{}
	for _, name := range slices.Concat(omit, neverKept) {
		if !path.IsAbs(name) {
			return nil, fmt.Errorf("cannot omit %q, which is not an absolute path", name)
		}
		omitted[path.Clean(name)] = true
	}
	for _, mounted := range box.Mounts {
		omitted[mounted.Destination] = true
	}
	return omitted, nil
}

// withScratch lends use a container of the image. Its labels become those of the snapshot.
func (e *engine) withScratch(ctx context.Context, snapshot, imageID string, use func(scratch string) error) error {
	labels := map[string]string{labelInstallation: e.config.Installation, labelSnapshot: snapshot, labelBase: imageID}
	scratch, err := e.createContainer(ctx, e.scratchName(snapshot),
		&container.Config{Image: imageID, Entrypoint: []string{guestPath}, Labels: labels}, &container.HostConfig{NetworkMode: "none"})
	if err != nil {
		return err
	}
	err = use(scratch)
	ctx, cancel := settled(ctx)
	defer cancel()
	return errors.Join(err, e.removeContainer(ctx, scratch))
}

func (e *engine) copyChanges(ctx context.Context, box, scratch string, changed changes) error {
	reader, writer := io.Pipe()
	group, ctx := errgroup.WithContext(ctx)
	defer context.AfterFunc(ctx, func() { reader.CloseWithError(context.Cause(ctx)) })()
	group.Go(func() error {
		err := e.writeLayer(ctx, writer, box, changed)
		writer.CloseWithError(err)
		return err
	})
	group.Go(func() error {
		// Hiding the pipe's Close leaves it open, so that the first error is the engine's own.
		return e.api.CopyToContainer(ctx, scratch, "/", io.NopCloser(reader), container.CopyToContainerOptions{AllowOverwriteDirWithFile: true})
	})
	return group.Wait()
}

func (e *engine) snapshotImage(ctx context.Context, snapshot string) (boxImage, error) {
	found, err := e.inspectImage(ctx, e.snapshotTag(snapshotRepository, snapshot))
	if errdefs.IsNotFound(err) {
		err = fmt.Errorf("the engine no longer has the image %s: take the checkpoint again", found.name)
	}
	return found, err
}

func (e *engine) Snapshots(ctx context.Context) ([]string, error) {
	ids, err := e.taggedIn(ctx, snapshotRepository)
	if err != nil {
		return nil, err
	}
	containers, err := e.api.ContainerList(ctx, container.ListOptions{All: true, Filters: e.ours(labelSnapshot)})
	for _, c := range containers {
		if id := c.Labels[labelSnapshot]; slices.Contains(c.Names, "/"+e.scratchName(id)) {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids), e.failed("list containers", err)
}

// taggedIn lists this installation's snapshots in a repository.
func (e *engine) taggedIn(ctx context.Context, repository string) ([]string, error) {
	if err := e.reach(ctx); err != nil {
		return nil, err
	}
	images, err := e.api.ImageList(ctx, image.ListOptions{Filters: e.ours(labelSnapshot)})
	var ids []string
	for _, found := range images {
		for _, tag := range found.RepoTags {
			if id, ok := strings.CutPrefix(tag, e.snapshotTag(repository, "")); ok {
				ids = append(ids, id)
			}
		}
	}
	return ids, e.failed("list images", err)
}

func (e *engine) DeleteSnapshot(ctx context.Context, snapshot string) error {
	if err := e.reach(ctx); err != nil {
		return err
	}
	if err := e.removeContainer(ctx, e.scratchName(snapshot)); err != nil {
		return err
	}
	tag := e.snapshotTag(snapshotRepository, snapshot)
	err := e.api.ImageTag(ctx, tag, e.snapshotTag(retiredRepository, snapshot))
	if err == nil {
		_, err = e.api.ImageRemove(ctx, tag, image.RemoveOptions{})
	}
	if err != nil && !errdefs.IsNotFound(err) {
		return e.failed("remove the image "+tag, err)
	}
	return e.releaseSnapshot(ctx, snapshot)
}

// releaseSnapshot removes a snapshot's image if it is retired and no container uses it.
func (e *engine) releaseSnapshot(ctx context.Context, snapshot string) error {
	tag := e.snapshotTag(retiredRepository, snapshot)
	_, err := e.api.ImageRemove(ctx, tag, image.RemoveOptions{})
	if errdefs.IsNotFound(err) || errdefs.IsConflict(err) {
		return nil
	}
	return e.failed("remove the image "+tag, err)
}

// refusePodman is for snapshots, which its commit and its list of images do not get right.
func (e *engine) refusePodman(ctx context.Context) error {
	if err := e.reach(ctx); err != nil {
		return err
	}
	version, err := e.api.ServerVersion(ctx)
	for _, component := range version.Components {
		if strings.HasPrefix(component.Name, "Podman") {
			return fmt.Errorf("checkpoints are %w on Podman", provider.ErrUnsupported)
		}
	}
	return e.failed("ask the engine for its version", err)
}
