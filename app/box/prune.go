package box

import (
	"context"
	"errors"
	"slices"
	"time"

	"agentbox/app/box/providers"
	"agentbox/internal/store"
	"agentbox/provider"
)

// Pruner finds what no living box needs.
type Pruner struct{ host *Host }

// Pruner finds what no living box needs.
func (h *Host) Pruner() Pruner { return Pruner{host: h} }

// Orphan is something of agentbox's that no living box needs.
type Orphan struct {
	// Kind is box, machine, snapshot, checkpoint, cache, files, refs, saved or undo.
	Kind   string `json:"kind"`
	Name   string `json:"name"`
	Detail string `json:"detail"`

	Remove func(context.Context) error `json:"-"`
}

// Orphans finds this installation's orphans at every provider that answers, and in the project at
// dir. Saved work is among them only if savedBefore is not zero, and it is older than that.
func (pr Pruner) Orphans(ctx context.Context, dir string, savedBefore time.Time) ([]Orphan, error) {
	boxes, unreadable := pr.host.Boxes().List(ctx, dir)
	if err := errors.Join(unreadable, pr.host.Store.UnreadableCheckpoints()); err != nil {
		pr.host.Notice("What belongs to these records is left alone:\n%v", err)
	}
	orphans := pr.deadBoxes(ctx, boxes)
	places := [][2]string{}
	for _, name := range pr.host.Providers.Enabled() {
		places = append(places, [2]string{name, ""})
	}
	defaults := len(places)
	for _, box := range boxes {
		places = append(places, [2]string{box.Provider, box.Place})
	}
	checkpoints, err := pr.host.Store.Checkpoints()
	if err != nil {
		return nil, err
	}
	for _, checkpoint := range checkpoints {
		places = append(places, [2]string{checkpoint.Provider, checkpoint.Place})
	}
	var seen []provider.Provider
	for i, place := range places {
		p, err := pr.host.Providers.Open(ctx, place[0], place[1])
		if onRecord := i >= defaults; err != nil || slices.Contains(seen, p) || !onRecord && providers.LacksLogin(p) {
			continue
		}
		seen = append(seen, p)
		found, err := pr.strays(ctx, place[0], p)
		if err != nil && ctx.Err() == nil && providers.IsRemote(p) {
			pr.host.Notice(unaskedNotice, place[0], err)
		} else if err != nil && !errors.Is(err, provider.ErrUnavailable) {
			return nil, err
		}
		// Two places may be one account.
		orphans = append(orphans, slices.DeleteFunc(found, func(o Orphan) bool {
			return providers.IsRemote(p) && slices.ContainsFunc(orphans, func(other Orphan) bool { return other.Kind == o.Kind && other.Name == o.Name })
		})...)
	}
	return pr.addHostOrphans(ctx, orphans, dir, savedBefore)
}

// addHostOrphans adds those in the user's repository and in the store.
func (pr Pruner) addHostOrphans(ctx context.Context, orphans []Orphan, dir string, savedBefore time.Time) ([]Orphan, error) {
	checkpoints, checkpointsErr := pr.deadCheckpoints(orphans)
	saves, savesErr := pr.unfinishedSaves(ctx)
	refs, refsErr := pr.leftoverRefs(ctx, dir)
	halves, halvesErr := pr.halfWritten(ctx)
	orphans = slices.Concat(orphans, checkpoints, saves, halves, pr.strayFolders(), refs)
	err := errors.Join(checkpointsErr, savesErr, refsErr, halvesErr)
	if err != nil || savedBefore.IsZero() {
		return orphans, err
	}
	writes, err := pr.oldWrites(ctx, dir, savedBefore)
	return slices.Concat(orphans, pr.oldSaved(ctx, dir, savedBefore), writes), err
}

// deadBoxes are those on record that were never finished, or whose machine is gone.
func (pr Pruner) deadBoxes(ctx context.Context, boxes []store.Box) (orphans []Orphan) {
	for _, box := range boxes {
		if box.State == store.Queued || pr.host.Store.Busy(box.ID, store.Lifecycle) {
			continue
		} else if box.State == store.Creating && box.Task != nil {
			orphans = append(orphans, Orphan{Kind: "machine", Name: box.Name, Detail: "of a task whose start was cut short; the task stays in the queue",
				Remove: func(ctx context.Context) error { return pr.host.Lifecycle().CleanUp(ctx, box.ID) }})
			continue
		}
		detail := "its create never finished"
		if box.State == store.Saved {
			detail = "its destroy never finished; what it had saved will be kept"
		} else if box.State != store.Creating {
			if pr.host.Providers.Probe(ctx, box) != provider.Missing {
				continue
			}
			detail = "its machine is gone; the commits that landed will be saved"
		}
		orphans = append(orphans, Orphan{Kind: "box", Name: box.Name, Detail: detail, Remove: func(ctx context.Context) error {
			if _, err := pr.host.Lifecycle().Destroy(ctx, box, false); !errors.Is(err, store.ErrNotFound) {
				return err
			}
			return nil // The relay was quicker.
		}})
	}
	return orphans
}

// strays are a provider's machines that have no record, and its unused caches.
func (pr Pruner) strays(ctx context.Context, name string, p provider.Provider) (orphans []Orphan, err error) {
	// A record is written before its machine is made, so it is read after the machine is seen.
	machines, err := p.List(ctx)
	if err != nil {
		return nil, err
	}
	checkpoints, err := pr.host.Store.Checkpoints()
	if err != nil {
		return nil, err
	}
	for _, id := range machines {
		// A checkpoint that is being taken may have a machine of its own id.
		if slices.ContainsFunc(checkpoints, func(c store.Checkpoint) bool {
			return c.ID == id && !c.Ready && pr.host.Store.Busy(c.Box, store.Lifecycle)
		}) {
			continue
		}
		if _, err := pr.host.Store.Get(id); errors.Is(err, store.ErrNotFound) && !pr.isUnreadableCheckpoint(id) {
			orphans = append(orphans, Orphan{Kind: "machine", Name: id, Detail: "on " + name + ", with no record; its files will be lost",
				Remove: func(ctx context.Context) error { return p.Destroy(ctx, id) }})
		}
	}
	if snapshotter, ok := p.(provider.Snapshotter); ok {
		found, err := pr.straySnapshots(ctx, name, snapshotter)
		orphans = append(orphans, found...)
		if err != nil {
			return orphans, err
		}
	}
	sweeper, ok := p.(provider.Sweeper)
	if !ok {
		return orphans, nil
	}
	leftovers, err := sweeper.Leftovers(ctx)
	for _, leftover := range leftovers {
		orphans = append(orphans, Orphan{Kind: "cache", Name: leftover, Detail: "on " + name + ", unused",
			Remove: func(ctx context.Context) error { return sweeper.Sweep(ctx, leftover) }})
	}
	return orphans, err
}

// straySnapshots are those of no checkpoint, or of one that was never finished.
func (pr Pruner) straySnapshots(ctx context.Context, name string, snapshotter provider.Snapshotter) (orphans []Orphan, err error) {
	snapshots, err := snapshotter.Snapshots(ctx)
	if err != nil {
		return nil, err
	}
	checkpoints, err := pr.host.Store.Checkpoints()
	for _, id := range slices.DeleteFunc(snapshots, pr.isUnreadableCheckpoint) {
		if !slices.ContainsFunc(checkpoints, func(c store.Checkpoint) bool {
			return c.ID == id && (c.Ready || pr.host.Store.Busy(c.Box, store.Lifecycle))
		}) {
			orphans = append(orphans, Orphan{Kind: "snapshot", Name: id, Detail: "on " + name + ", of no finished checkpoint", Remove: func(ctx context.Context) error {
				return errors.Join(snapshotter.DeleteSnapshot(ctx, id), pr.host.Store.RemoveCheckpoint(id))
			}})
		}
	}
	return orphans, err
}
