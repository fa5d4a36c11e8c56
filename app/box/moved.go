package box

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"

	"agentbox/internal/ondisk"
	"agentbox/internal/store"
	"agentbox/provider"
	"agentbox/schema"
	"agentbox/teleport"
)

// List reads every box, as Store.List does. It first updates the records of those whose repository
// has moved to around dir, or whose linked worktree has been removed.
func (h *Host) List(ctx context.Context, dir string) ([]store.Box, error) {
	boxes, unreadable := h.Store.List()
	locator := &teleport.Locator{Store: h.Store, Dir: dir}
	for i, box := range boxes {
		located, err := h.locate(ctx, box, locator)
		if err != nil {
			// A repository that git cannot read is for a command about its box to report.
			continue
		}
		boxes[i] = located
		if located.Project != box.Project {
			h.afterMove(ctx, box, located)
		}
	}
	return boxes, unreadable
}

// afterMove does the part of a move that must not hold the landing lock.
func (h *Host) afterMove(ctx context.Context, before, after store.Box) {
	h.Notice("Box %s now belongs to %s, and no longer to %s.", after.Name, after.Project, before.Project)
	if isSameCheckout(before, after) {
		if err := h.Writer().FollowMove(ctx, before, after, isVacant(before.Project)); err != nil {
			h.Notice("Earlier changes to the checkout cannot be undone here: %v", err)
		}
	}
	if after.State == provider.Running && !h.Relay.Within {
		// The relay lands what the box has committed meanwhile.
		if err := h.Relay.Ready(ctx, after.ID); err != nil {
			h.Notice("Its commits land with the next command about it: %v", err)
		}
	}
}

// LocateProject finds the project that dir is in. If that has moved, its boxes and settings follow first.
func (h *Host) LocateProject(ctx context.Context, dir string) (teleport.Project, error) {
	project, err := teleport.Locate(ctx, dir)
	if err == nil {
		_, _ = h.List(ctx, project.Root) // A record that cannot be read is for `ls` to name.
	}
	return project, err
}

// Located reads a box's record, updated if its linked worktree has gone or another repository has taken its place.
func (h *Host) Located(ctx context.Context, id string) (store.Box, error) {
	box, err := h.Store.Get(id)
	if err != nil {
		return box, err
	}
	return h.locate(ctx, box, &teleport.Locator{Store: h.Store})
}

// locate takes the landing lock only if there is something to write.
func (h *Host) locate(ctx context.Context, box store.Box, locator *teleport.Locator) (store.Box, error) {
	if box.State == store.Creating || locator.InPlace(box) {
		return box, nil
	}
	located, found, err := locator.Locate(ctx, box)
	if err != nil || !found && reflect.DeepEqual(located, box) {
		return box, err
	}
	box, unlock, err := h.Store.Hold(ctx, box.ID, store.Landing)
	if err != nil {
		return box, err
	}
	defer unlock()
	return h.locateHeld(ctx, box, locator)
}

// locateHeld is locate for a caller that holds the landing lock.
func (h *Host) locateHeld(ctx context.Context, box store.Box, locator *teleport.Locator) (store.Box, error) {
	if box.State == store.Creating || locator.InPlace(box) {
		return box, nil
	}
	located, found, err := locator.Locate(ctx, box)
	if err != nil {
		return box, fmt.Errorf("find the repository of box %s: %w", box.Name, err)
	}
	if found {
		// Without a marker, as on a full disk, the box's refs identify the repository.
		_ = teleport.Mark(ctx, h.Store, located)
	}
	if reflect.DeepEqual(located, box) {
		return box, nil
	}
	if err := h.moveProjectState(ctx, box, located); err != nil {
		h.Notice("Some settings or checkpoints of %s have not followed it to %s: %v", box.Project, located.Project, err)
	}
	return h.Store.Update(ctx, box.ID, func(record *store.Box) {
		record.Project = located.Project
		record.Repos = located.Repos
		record.LeftWorktree = located.LeftWorktree
	})
}

// moveProjectState takes along what is stored under a project's path, if the same checkout has
// moved. A removed worktree's settings and answers do not become those of the main checkout.
func (h *Host) moveProjectState(ctx context.Context, before, after store.Box) error {
	from := before.Project
	to := after.Project
	if from == to || !isSameCheckout(before, after) {
		return nil
	}
	vacant := isVacant(from)
	checkpointsErr := h.Store.MoveCheckpoints(ctx, from, to, func(c store.Checkpoint) bool {
		return vacant || c.Box == before.ID || c.Created.Before(before.Created)
	})
	settingsErr := moveSettings(schema.SettingsPath(h.Store.Path(), from), schema.SettingsPath(h.Store.Path(), to), vacant)
	if !vacant {
		return errors.Join(checkpointsErr, settingsErr)
	}
	return errors.Join(checkpointsErr, settingsErr, h.Store.MoveAnswers(ctx, from, to))
}

// isSameCheckout is false if the box has gone from one worktree of its repository to another.
func isSameCheckout(before, after store.Box) bool {
	worktree := func(repo store.Repo) string { return strings.TrimPrefix(repo.GitDir, repo.CommonDir) }
	return worktree(before.Repos[0]) == worktree(after.Repos[0])
}

// isVacant is false if another project has a path by now. What is stored under it may then be that one's.
func isVacant(project string) bool { return !ondisk.Exists(filepath.Join(project, ".git")) }

// moveSettings copies a project's settings file, unless the new path has one, and may remove the old.
func moveSettings(from, to string, remove bool) error {
	content, err := ondisk.ReadOptional(from)
	if content == nil || ondisk.Exists(to) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	if remove {
		return os.Rename(from, to)
	}
	return os.WriteFile(to, content, 0o600)
}
