package docker

import (
	"context"
	"strings"
)

// Leftovers lists the guest volumes of other builds that no box mounts, the images of deleted snapshots that no box uses,
// and the helpers of destroyed boxes.
func (p *dockerProvider) Leftovers(ctx context.Context) ([]string, error) {
	names, err := p.helpers.orphans(ctx)
	if err != nil {
		return nil, err
	}
	retired, err := p.snapshots.unused(ctx)
	if err != nil {
		return nil, err
	}
	names = append(names, retired...)
	volumes, err := p.volumes.unused(ctx)
	for _, v := range volumes {
		names = append(names, v.Name)
	}
	return names, err
}

func (p *dockerProvider) Sweep(ctx context.Context, leftover string) error {
	if err := p.engine.connect(ctx); err != nil {
		return err
	}
	if strings.HasPrefix(leftover, p.helpers.namePrefix()) {
		return p.engine.removeContainer(ctx, leftover)
	}
	if snapshot, ok := strings.CutPrefix(leftover, p.snapshots.tag(retiredRepository, "")); ok {
		return p.snapshots.release(ctx, snapshot)
	}
	return p.volumes.remove(ctx, leftover)
}
