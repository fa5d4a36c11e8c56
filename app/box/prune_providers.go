package box

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"sync"

	"agentbox/app/box/providers"
	"agentbox/internal/store"
	"agentbox/provider"
)

const unreachableNotice = "%s could not be asked, so something may be left there, and billing: %v"

// placeToPrune is an engine or account. Its place is empty for the user's current one.
type placeToPrune struct {
	provider, place string
	onRecord        bool
}

// places lists the current place of each enabled provider, and then those of the boxes and checkpoints.
func (pr Pruner) places(boxes []store.Box) (places []placeToPrune, err error) {
	for _, name := range pr.host.Providers.Enabled() {
		places = append(places, placeToPrune{provider: name})
	}
	for _, box := range boxes {
		places = append(places, placeToPrune{provider: box.Provider, place: box.Place, onRecord: true})
	}
	checkpoints, err := pr.host.Store.Checkpoints()
	for _, checkpoint := range checkpoints {
		places = append(places, placeToPrune{provider: checkpoint.Provider, place: checkpoint.Place, onRecord: true})
	}
	return places, err
}

// addProviderOrphans appends the orphans of every place that answers.
func (pr Pruner) addProviderOrphans(ctx context.Context, orphans []Orphan, boxes []store.Box) ([]Orphan, error) {
	places, err := pr.places(boxes)
	if err != nil {
		return nil, err
	}
	var seen []provider.Provider
	for _, place := range places {
		p, err := pr.host.Providers.Open(ctx, place.provider, place.place)
		if err != nil || slices.Contains(seen, p) || !place.onRecord && providers.LacksLogin(p) {
			continue
		}
		seen = append(seen, p)
		found, err := pr.orphansAt(ctx, place.provider, p)
		if err != nil && ctx.Err() == nil && providers.IsRemote(p) {
			pr.host.Notice(unreachableNotice, place.provider, err)
		} else if err != nil && !errors.Is(err, provider.ErrUnavailable) {
			return nil, err
		}
		// Two remote places may be the same account.
		orphans = append(orphans, slices.DeleteFunc(found, func(o Orphan) bool {
			return providers.IsRemote(p) && isListed(orphans, o.Kind, o.Name)
		})...)
	}
	return orphans, nil
}

func isListed(orphans []Orphan, kind, name string) bool {
	return slices.ContainsFunc(orphans, func(o Orphan) bool { return o.Kind == kind && o.Name == name })
}

// Unlisted finds this installation's machines and snapshots in the clouds that belong to no box or checkpoint.
func (pr Pruner) Unlisted(ctx context.Context) []Orphan {
	found := make([][]Orphan, len(providers.Clouds()))
	var asking sync.WaitGroup
	for i, name := range providers.Clouds() {
		p, err := pr.host.Providers.Open(ctx, name, "")
		if err != nil || providers.LacksLogin(p) {
			continue
		}
		asking.Go(func() {
			ctx, cancel := context.WithTimeout(ctx, providers.TimeoutsFor(p).Probe)
			defer cancel()
			if found[i], err = pr.orphansAt(ctx, name, p); err != nil {
				pr.host.Notice(unreachableNotice, name, err)
			}
		})
	}
	asking.Wait()
	return slices.DeleteFunc(slices.Concat(found...), func(o Orphan) bool { return o.Kind == "cache" })
}

// orphansAt finds a provider's machines and snapshots that no record needs, and its unused caches.
func (pr Pruner) orphansAt(ctx context.Context, name string, p provider.Provider) (orphans []Orphan, err error) {
	machines, err := p.List(ctx)
	if err != nil {
		return nil, err
	}
	records, err := pr.readRecords()
	if err != nil {
		return nil, err
	}
	for _, id := range slices.DeleteFunc(machines, records.needMachine) {
		orphans = append(orphans, Orphan{
			Kind:   "machine",
			Name:   id,
			Detail: "on " + name + ", with no record; its files will be lost",
			Remove: func(ctx context.Context) error { return p.Destroy(ctx, id) },
		})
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
		orphans = append(orphans, Orphan{
			Kind:   "cache",
			Name:   leftover,
			Detail: "on " + name + ", unused",
			Remove: func(ctx context.Context) error { return sweeper.Sweep(ctx, leftover) },
		})
	}
	return orphans, err
}

// straySnapshots finds the snapshots of no checkpoint, or of one that was never finished.
func (pr Pruner) straySnapshots(ctx context.Context, name string, snapshotter provider.Snapshotter) (orphans []Orphan, err error) {
	snapshots, err := snapshotter.Snapshots(ctx)
	if err != nil {
		return nil, err
	}
	records, err := pr.readRecords()
	for _, id := range slices.DeleteFunc(snapshots, records.needSnapshot) {
		orphans = append(orphans, Orphan{
			Kind:   "snapshot",
			Name:   id,
			Detail: "on " + name + ", of no finished checkpoint",
			Remove: func(ctx context.Context) error {
				err := snapshotter.DeleteSnapshot(ctx, id)
				return errors.Join(err, pr.host.Store.RemoveCheckpoint(id))
			},
		})
	}
	return orphans, err
}

// records is what the store says about the things that a provider has listed.
// A record is written before its machine or snapshot is made, so read them after the provider's list.
type records struct {
	boxes       []store.Box
	checkpoints []store.Checkpoint
	// busy reports whether a command holds a box's lifecycle lock.
	busy func(boxID string) bool
	// hasBox reports whether there is a box's record of that id, readable or not.
	hasBox func(id string) bool
	// unreadableCheckpoint reports whether there is a checkpoint's record of that id that cannot be read.
	unreadableCheckpoint func(id string) bool
}

func (pr Pruner) readRecords() (records, error) {
	state := pr.host.Store
	boxes, _ := state.List() // hasBox covers the unreadable ones.
	checkpoints, err := state.Checkpoints()
	return records{
		boxes:       boxes,
		checkpoints: checkpoints,
		busy:        func(id string) bool { return state.Busy(id, store.Lifecycle) },
		hasBox:      pr.hasRecord,
		unreadableCheckpoint: func(id string) bool {
			_, err := state.Checkpoint(id)
			return err != nil && !errors.Is(err, fs.ErrNotExist)
		},
	}, err
}

// needMachine reports whether prune must leave a machine alone.
func (r records) needMachine(id string) bool {
	if slices.ContainsFunc(r.boxes, func(box store.Box) bool { return box.Machine() == id }) {
		return true
	}
	if slices.ContainsFunc(r.boxes, func(box store.Box) bool { return box.ID == id }) {
		// The box has moved to another machine. The command that moves it may still need its first one.
		return r.busy(id)
	}
	// A checkpoint that is being taken may have a machine of its own id.
	beingTaken := func(c store.Checkpoint) bool { return c.ID == id && !c.Ready && r.busy(c.Box) }
	return r.hasBox(id) || r.unreadableCheckpoint(id) || slices.ContainsFunc(r.checkpoints, beingTaken)
}

// needSnapshot reports whether prune must leave a snapshot alone.
func (r records) needSnapshot(id string) bool {
	uses := func(c store.Checkpoint) bool { return c.ID == id && (c.Ready || r.busy(c.Box)) }
	return r.unreadableCheckpoint(id) || slices.ContainsFunc(r.checkpoints, uses)
}
