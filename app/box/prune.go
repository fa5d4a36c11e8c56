package box

import (
	"context"
	"errors"
	"slices"
	"time"

	"agentbox/internal/store"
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

// Orphans finds this installation's orphans at every provider that answers, and in the project at dir.
// Saved work is included only if it is older than savedBefore, which may be zero.
func (pr Pruner) Orphans(ctx context.Context, dir string, savedBefore time.Time) ([]Orphan, error) {
	boxes, unreadable := pr.host.Boxes().List(ctx, dir)
	if err := errors.Join(unreadable, pr.host.Store.UnreadableCheckpoints()); err != nil {
		pr.host.Notice("What belongs to these records is left alone:\n%v", err)
	}
	orphans := pr.deadBoxes(ctx, boxes)
	orphans, err := pr.addProviderOrphans(ctx, orphans, boxes)
	if err != nil {
		return nil, err
	}
	checkpoints, checkpointsErr := pr.deadCheckpoints(orphans)
	saves, savesErr := pr.unfinishedSaves(ctx)
	refs, refsErr := pr.leftoverRefs(ctx, dir)
	files, filesErr := pr.halfWritten(ctx)
	orphans = slices.Concat(orphans, checkpoints, saves, files, pr.strayFolders(), refs)
	if err := errors.Join(checkpointsErr, savesErr, refsErr, filesErr); err != nil || savedBefore.IsZero() {
		return orphans, err
	}
	writes, err := pr.oldWrites(ctx, dir, savedBefore)
	return slices.Concat(orphans, pr.oldSaved(ctx, dir, savedBefore), writes), err
}

// deadBoxes finds the boxes whose create or destroy never finished, or whose machine is gone.
func (pr Pruner) deadBoxes(ctx context.Context, boxes []store.Box) (orphans []Orphan) {
	for _, box := range boxes {
		if pr.host.Store.Busy(box.ID, store.Lifecycle) {
			continue
		}
		if box.State == store.Creating && box.Task != nil {
			orphans = append(orphans, Orphan{
				Kind:   "machine",
				Name:   box.Name,
				Detail: "of a task whose start was cut short; the task stays in the queue",
				Remove: func(ctx context.Context) error { return pr.host.Lifecycle().CleanUp(ctx, box.ID) },
			})
		} else if why := whyBoxIsDead(box.State, func() store.State { return pr.host.Providers.Probe(ctx, box) }); why != "" {
			orphans = append(orphans, Orphan{Kind: "box", Name: box.Name, Detail: why, Remove: func(ctx context.Context) error {
				if _, err := pr.host.Lifecycle().Destroy(ctx, box, false); !errors.Is(err, store.ErrNotFound) {
					return err
				}
				return nil // The relay has already removed it.
			}})
		}
	}
	return orphans
}

// whyBoxIsDead says why a box that no command is changing may be removed. It is empty if the box must stay.
func whyBoxIsDead(recorded store.State, probe func() store.State) string {
	switch {
	case recorded == store.Creating:
		return "its create never finished"
	case recorded == store.Saved:
		return "its destroy never finished; what it had saved will be kept"
	case recorded != store.Queued && probe() == store.Missing:
		return "its machine is gone; the commits that landed will be saved"
	}
	return ""
}

// hasRecord reports whether a box is on record, even if the record cannot be read.
func (pr Pruner) hasRecord(id string) bool {
	_, err := pr.host.Store.Get(id)
	return !errors.Is(err, store.ErrNotFound)
}
