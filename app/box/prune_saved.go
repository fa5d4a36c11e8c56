package box

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"agentbox/internal/ondisk"
	"agentbox/internal/store"
	"agentbox/teleport"
	"agentbox/teleport/landing"
	"agentbox/teleport/work/journal"
	"agentbox/teleport/work/savedwork"
)

// leftoverRefs finds the project's private refs of boxes that are not on record.
func (pr Pruner) leftoverRefs(ctx context.Context, dir string) (orphans []Orphan, err error) {
	project, err := teleport.Locate(ctx, dir)
	if err != nil {
		return nil, nil //nolint:nilerr // Outside a project there are no refs to prune.
	}
	leftovers, err := savedwork.Leftovers(ctx, pr.host.Store, project)
	for _, l := range leftovers {
		if pr.host.Store.CheckFree(l.Box) == nil && !pr.mayBeOfUnreadableBox(l) {
			orphans = append(orphans, Orphan{
				Kind:   "refs",
				Name:   l.Prefix,
				Detail: "of a box that is not on record; its branches will be saved",
				Remove: func(ctx context.Context) error { return l.Remove(ctx, pr.host.Store) },
			})
		}
	}
	return orphans, err
}

// unfinishedSaves finds what a killed destroy has saved of a box that still exists, and saved folders with no manifest.
func (pr Pruner) unfinishedSaves(ctx context.Context) (orphans []Orphan, err error) {
	ids, err := pr.host.Store.SavedIDs()
	for _, id := range ids {
		box, recordErr := pr.host.Store.Get(id)
		_, manifestErr := pr.host.Store.Manifest(id)
		switch {
		case recordErr == nil && !pr.host.Store.Busy(id, store.Lifecycle) && pr.hasMachine(ctx, box):
			orphans = append(orphans, Orphan{
				Kind:   "files",
				Name:   pr.host.Store.SavedDir(id),
				Detail: "from a destroy of " + box.Name + " that did not finish; the box stays",
				Remove: func(ctx context.Context) error { return pr.removeUnfinishedSave(ctx, id) },
			})
		case errors.Is(recordErr, store.ErrNotFound) && errors.Is(manifestErr, store.ErrNotFound):
			orphans = append(orphans, Orphan{
				Kind:   "files",
				Name:   pr.host.Store.SavedDir(id),
				Detail: "of no saved box",
				Remove: func(ctx context.Context) error { return pr.withSavedLock(ctx, id, pr.removeSavedDir(id)) },
			})
		}
	}
	return orphans, err
}

// hasMachine reports whether a box is known to still have its machine, and so its work.
func (pr Pruner) hasMachine(ctx context.Context, box store.Box) bool {
	if box.State == store.Saved {
		return false
	}
	state := pr.host.Providers.Probe(ctx, box)
	return state != store.Missing && state != store.Unreachable
}

func (pr Pruner) removeUnfinishedSave(ctx context.Context, id string) error {
	box, unlock, err := pr.host.Store.Hold(ctx, id, store.Lifecycle)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	defer unlock()
	if !pr.hasMachine(ctx, box) {
		return nil
	}
	unlockLanding, err := pr.host.Store.Lock(ctx, id, store.Landing)
	if err != nil {
		return err
	}
	defer unlockLanding()
	for _, repo := range box.Repos {
		if !repo.Gone() {
			err = errors.Join(err, landing.ClearQuarantine(repo))
		}
	}
	return errors.Join(err, savedwork.Unfinished(pr.host.Store, box).Remove(ctx))
}

func (pr Pruner) removeSavedDir(id string) func(context.Context) error {
	return func(context.Context) error {
		if _, err := pr.host.Store.Manifest(id); !errors.Is(err, store.ErrNotFound) {
			return nil
		}
		return os.RemoveAll(pr.host.Store.SavedDir(id))
	}
}

// withSavedLock runs remove while no restore reads the saved box.
func (pr Pruner) withSavedLock(ctx context.Context, id string, remove func(context.Context) error) error {
	unlock, err := pr.host.Store.LockSaved(ctx, id)
	if err != nil {
		return err
	}
	defer unlock()
	return remove(ctx)
}

// oldSaved finds the boxes that were saved before a time: those of the project at dir, and those whose project is gone.
func (pr Pruner) oldSaved(ctx context.Context, dir string, before time.Time) (orphans []Orphan) {
	boxes, elsewhere, unreadable := pr.host.Saved().List(ctx, dir)
	if unreadable != nil {
		pr.host.Notice("%v", unreadable)
	}
	for _, saved := range elsewhere {
		if !ondisk.Exists(saved.Box.Project) {
			boxes = append(boxes, saved)
		}
	}
	for _, saved := range boxes {
		if !saved.Saved.Before(before) {
			continue
		}
		detail := fmt.Sprintf("the work of %s, saved on %s", saved.Box.Name, saved.Saved.Format(time.DateOnly))
		if !ondisk.Exists(saved.Box.Project) {
			detail += ", from " + saved.Box.Project + ", which is gone"
		}
		orphans = append(orphans, Orphan{
			Kind:   "saved",
			Name:   saved.Repos[0].Prefix,
			Detail: detail,
			Remove: func(ctx context.Context) error { return pr.withSavedLock(ctx, saved.Box.ID, saved.Remove) },
		})
	}
	return orphans
}

// oldWrites finds the undo data from before a time: that of the project at dir, and that of projects that are gone.
func (pr Pruner) oldWrites(ctx context.Context, dir string, before time.Time) (orphans []Orphan, err error) {
	project, _ := teleport.Locate(ctx, dir) // Outside a project, Root is empty and matches none.
	writes, err := journal.OldWrites(pr.host.Store, project.Root, before)
	for _, write := range writes {
		orphans = append(orphans, Orphan{
			Kind:   "undo",
			Name:   write.ID,
			Detail: fmt.Sprintf("for the %s on %s", write.Command, write.At.Format(time.DateOnly)),
			Remove: func(context.Context) error { return write.Remove() },
		})
	}
	return orphans, err
}

// mayBeOfUnreadableBox reports whether refs that no readable record names may belong to an unreadable one.
func (pr Pruner) mayBeOfUnreadableBox(leftover savedwork.Leftover) bool {
	if id := leftover.BoxID(); id != "" {
		return pr.hasRecord(id)
	}
	_, unreadable := pr.host.Store.List()
	return unreadable != nil
}
