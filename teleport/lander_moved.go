package teleport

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
	"agentbox/schema"
	"agentbox/teleport/relocate"
)

// Located reads a box's record. It first updates it if the box's linked worktree has gone, or another repository has its path.
func (l Lander) Located(ctx context.Context, id string) (store.Box, error) {
	box, err := l.Store.Get(id)
	if err != nil {
		return box, err
	}
	return l.Locate(ctx, box, &relocate.Locator{Store: l.Store})
}

// Locate records where locator finds a box's repositories. It takes the landing lock only if there is something to write.
func (l Lander) Locate(ctx context.Context, box store.Box, locator *relocate.Locator) (store.Box, error) {
	if box.State == store.Creating || locator.InPlace(box) {
		return box, nil
	}
	located, found, err := locator.Locate(ctx, box)
	unchanged := !found && reflect.DeepEqual(located, box)
	if err != nil || unchanged {
		return box, err
	}
	box, unlock, err := l.Store.Hold(ctx, box.ID, store.Landing)
	if err != nil {
		return box, err
	}
	defer unlock()
	return l.locateLocked(ctx, box, locator)
}

// locateLocked is Locate for a caller that holds the landing lock.
func (l Lander) locateLocked(ctx context.Context, box store.Box, locator *relocate.Locator) (store.Box, error) {
	if box.State == store.Creating || locator.InPlace(box) {
		return box, nil
	}
	located, found, err := locator.Locate(ctx, box)
	if err != nil {
		return box, fmt.Errorf("find the repository of box %s: %w", box.Name, err)
	}
	if found {
		// If the marker cannot be written, as on a full disk, the box's refs identify the repository.
		_ = relocate.Mark(ctx, l.Store, located)
	}
	if reflect.DeepEqual(located, box) {
		return box, nil
	}
	if err := l.moveProjectState(ctx, box, located); err != nil {
		l.Notice("Some settings or checkpoints of %s have not followed it to %s: %v", box.Project, located.Project, err)
	}
	return l.Store.Update(ctx, box.ID, func(record *store.Box) {
		record.Project = located.Project
		record.Repos = located.Repos
		record.LeftWorktree = located.LeftWorktree
	})
}

// moveProjectState moves the checkpoints, settings and answers that are stored under a project's path, if the same
// checkout has moved. Those of a removed worktree do not pass to the main checkout.
func (l Lander) moveProjectState(ctx context.Context, before, after store.Box) error {
	from := before.Project
	to := after.Project
	if from == to || !SameCheckout(before, after) {
		return nil
	}
	free := PathIsFree(from)
	checkpointsErr := l.Store.Checkpoints.Move(ctx, from, to, func(c store.Checkpoint) bool {
		return free || c.Box == before.ID || c.Created.Before(before.Created)
	})
	settingsErr := moveSettings(schema.SettingsPath(l.Store.Path(), from), schema.SettingsPath(l.Store.Path(), to), free)
	if !free {
		return errors.Join(checkpointsErr, settingsErr)
	}
	return errors.Join(checkpointsErr, settingsErr, l.Store.Answers.Move(ctx, from, to))
}

// SameCheckout is false if the box has gone from one worktree of its repository to another.
func SameCheckout(before, after store.Box) bool {
	worktree := func(repo store.Repo) string { return strings.TrimPrefix(repo.GitDir, repo.CommonDir) }
	return worktree(before.Repos[0]) == worktree(after.Repos[0])
}

// PathIsFree is false if another project now has the path. What is stored under it may then belong to that project.
func PathIsFree(project string) bool { return !ondisk.Exists(filepath.Join(project, ".git")) }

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
