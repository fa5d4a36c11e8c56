package docker

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/volume"
)

// Leftovers lists the volumes of other builds' guests that no box mounts, the images of deleted snapshots that none runs,
// and the helpers of boxes that have gone.
func (e *engine) Leftovers(ctx context.Context) ([]string, error) {
	names, err := e.strayHelpers(ctx)
	if err != nil {
		return nil, err
	}
	snapshots, err := e.unusedSnapshots(ctx)
	if err != nil {
		return nil, err
	}
	names = append(names, snapshots...)
	volumes, err := e.unusedVolumes(ctx)
	for _, v := range volumes {
		names = append(names, v.Name)
	}
	return names, err
}

func (e *engine) Sweep(ctx context.Context, leftover string) error {
	if strings.HasPrefix(leftover, e.helperPrefix()) {
		if err := e.reach(ctx); err != nil {
			return err
		}
		return e.removeContainer(ctx, leftover)
	}
	if snapshot, ok := strings.CutPrefix(leftover, e.snapshotTag(retiredRepository, "")); ok {
		if err := e.reach(ctx); err != nil {
			return err
		}
		return e.releaseSnapshot(ctx, snapshot)
	}
	return e.exclusively(ctx, "guest", "", func() error {
		volumes, err := e.unusedVolumes(ctx)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(volumes, func(v volume.Volume) bool { return v.Name == leftover })
		if i < 0 {
			return fmt.Errorf("%s is not an unused guest volume of this installation", leftover)
		}
		if err := e.removeContainer(ctx, fillerName(leftover)); err != nil {
			return err
		}
		if err := e.api.VolumeRemove(ctx, leftover, false); err != nil {
			return e.failed("remove the volume "+leftover, err)
		}
		return os.RemoveAll(e.receipt(volumes[i]))
	})
}

func (e *engine) unusedVolumes(ctx context.Context) ([]volume.Volume, error) {
	boxes, err := e.boxes(ctx)
	if err != nil {
		return nil, err
	}
	mounted := map[string]bool{}
	for _, box := range boxes {
		for _, m := range box.Mounts {
			mounted[m.Name] = true
		}
	}
	listed, err := e.api.VolumeList(ctx, volume.ListOptions{Filters: e.ours(labelSerial)})
	if err != nil {
		return nil, e.failed("list volumes", err)
	}
	var unused []volume.Volume
	for _, v := range listed.Volumes {
		// Where this build has no guest for an architecture, no new box could use the volume.
		current, err := e.config.Guest(v.Labels[labelArch])
		// Podman lists the volumes that have any one of the labels.
		ours := v.Labels[labelInstallation] == e.config.Installation
		if ours && !mounted[v.Name] && (err != nil || v.Name != e.volumeName(current)) {
			unused = append(unused, *v)
		}
	}
	return unused, nil
}

// unusedSnapshots lists the tags of retired snapshots whose last box went by other means than Destroy.
func (e *engine) unusedSnapshots(ctx context.Context) ([]string, error) {
	retired, err := e.taggedIn(ctx, retiredRepository)
	if err != nil {
		return nil, err
	}
	boxes, err := e.boxes(ctx)
	if err != nil {
		return nil, err
	}
	var tags []string
	for _, id := range retired {
		if !slices.ContainsFunc(boxes, func(box container.Summary) bool { return box.Labels[labelSnapshot] == id }) {
			tags = append(tags, e.snapshotTag(retiredRepository, id))
		}
	}
	return tags, nil
}
