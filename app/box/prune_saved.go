package box

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"agentbox/internal/ondisk"
	"agentbox/internal/store"
	"agentbox/teleport"
	"agentbox/teleport/landing"
	"agentbox/teleport/work/journal"
	"agentbox/teleport/work/savedwork"
)

// leftoverRefs finds the project's private refs of boxes that are not on record.
func (s *orphanSearch) leftoverRefs(ctx context.Context, dir string) error {
	project, err := teleport.Locate(ctx, dir)
	if err != nil {
		return nil //nolint:nilerr // Outside a project there are no refs to prune.
	}
	leftovers, err := savedwork.Leftovers(ctx, s.host.Store, project)
	for _, l := range leftovers {
		if s.host.Store.CheckFree(l.Box) == nil && !s.mayBeOfUnreadableBox(l) {
			s.add("refs", l.Prefix, "of a box that is not on record; its branches will be saved", func(ctx context.Context) error {
				return l.Remove(ctx, s.host.Store)
			})
		}
	}
	return err
}

// unfinishedSaves finds what a killed destroy has saved of a box that still exists, and saved folders with no manifest.
func (s *orphanSearch) unfinishedSaves(ctx context.Context) error {
	ids, err := s.host.Store.Saved.IDs()
	for _, id := range ids {
		box, recordErr := s.host.Store.Get(id)
		_, manifestErr := s.host.Store.Saved.Manifest(id)
		switch {
		case recordErr == nil && !s.host.Store.Locks.Held(id, store.Lifecycle) && s.hasMachine(ctx, box):
			s.add("files", s.host.Store.Saved.Dir(id), "from a destroy of "+box.Name+" that did not finish; the box stays", func(ctx context.Context) error {
				return s.removeUnfinishedSave(ctx, id)
			})
		case errors.Is(recordErr, store.ErrNotFound) && errors.Is(manifestErr, store.ErrNotFound):
			s.add("files", s.host.Store.Saved.Dir(id), "not part of a saved box", func(ctx context.Context) error {
				return s.removeSavedDir(ctx, id)
			})
		}
	}
	return err
}

// hasMachine reports whether a box is known to still have its machine, and so its work.
func (s *orphanSearch) hasMachine(ctx context.Context, box store.Box) bool {
	if box.State == store.Saved {
		return false
	}
	state := s.host.Providers.Probe(ctx, box)
	return state != store.Missing && state != store.Unreachable
}

func (s *orphanSearch) removeUnfinishedSave(ctx context.Context, id string) error {
	box, unlock, err := s.host.Store.Hold(ctx, id, store.Lifecycle)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	defer unlock()
	if !s.hasMachine(ctx, box) {
		return nil
	}
	unlockLanding, err := s.host.Store.Locks.Acquire(ctx, id, store.Landing)
	if err != nil {
		return err
	}
	defer unlockLanding()
	for _, repo := range box.Repos {
		if !repo.Gone() {
			err = errors.Join(err, landing.ClearQuarantine(repo))
		}
	}
	return errors.Join(err, savedwork.Unfinished(s.host.Store, box).Remove(ctx))
}

func (s *orphanSearch) removeSavedDir(ctx context.Context, id string) error {
	return withSavedLock(ctx, s.host.Store, id, func(context.Context) error {
		if _, err := s.host.Store.Saved.Manifest(id); !errors.Is(err, store.ErrNotFound) {
			return nil
		}
		return os.RemoveAll(s.host.Store.Saved.Dir(id))
	})
}

// withSavedLock runs remove while no restore reads the saved box.
func withSavedLock(ctx context.Context, state store.Store, id string, remove func(context.Context) error) error {
	unlock, err := state.Saved.Lock(ctx, id)
	if err != nil {
		return err
	}
	defer unlock()
	return remove(ctx)
}

// oldSaved finds the boxes that were saved before a time: those of the project at dir, and those whose project is gone.
func (s *orphanSearch) oldSaved(ctx context.Context, dir string, before time.Time) {
	boxes, elsewhere, unreadable := s.host.Saved().List(ctx, dir)
	if unreadable != nil {
		s.host.Notice("%v", unreadable)
	}
	projectGone := slices.DeleteFunc(elsewhere, func(saved savedwork.Box) bool { return ondisk.Exists(saved.Box.Project) })
	for _, saved := range slices.Concat(boxes, projectGone) {
		if !saved.Saved.Before(before) {
			continue
		}
		detail := fmt.Sprintf("the work of %s, saved on %s", saved.Box.Name, saved.Saved.Format(time.DateOnly))
		if !ondisk.Exists(saved.Box.Project) {
			detail += ", from " + saved.Box.Project + ", which is gone"
		}
		s.add("saved", saved.Repos[0].Prefix, detail, func(ctx context.Context) error {
			return withSavedLock(ctx, s.host.Store, saved.Box.ID, saved.Remove)
		})
	}
}

// oldWrites finds the undo data from before a time: that of the project at dir, and that of projects that are gone.
func (s *orphanSearch) oldWrites(ctx context.Context, dir string, before time.Time) error {
	project, _ := teleport.Locate(ctx, dir) // Outside a project, Root is empty and matches none.
	writes, err := journal.OldWrites(s.host.Store, project.Root, before)
	for _, write := range writes {
		s.add("undo", write.ID, fmt.Sprintf("for the %s on %s", write.Command, write.At.Format(time.DateOnly)), func(context.Context) error {
			return write.Remove()
		})
	}
	return err
}

// mayBeOfUnreadableBox reports whether refs that no readable record names may belong to an unreadable one.
func (s *orphanSearch) mayBeOfUnreadableBox(leftover savedwork.Leftover) bool {
	if id := leftover.BoxID(); id != "" {
		return s.hasRecord(id)
	}
	_, unreadable := s.host.Store.List()
	return unreadable != nil
}
