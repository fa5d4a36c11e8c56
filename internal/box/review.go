package box

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"agentbox/internal/store"
	"agentbox/teleport"
)

// Snapshot is the files of one repository of a box, brought to the host as a commit.
type Snapshot struct {
	Repo   store.Repo
	Commit string
}

// Snapshots lands the box's commits, and brings its present files along.
func (c *Connection) Snapshots(ctx context.Context) (snapshots []Snapshot, err error) {
	if err := c.Land(ctx); err != nil {
		return nil, err
	}
	_, err = c.host.withCourier(ctx, c.Box.ID, c.Client, func(courier *teleport.Courier, box store.Box) error {
		for _, repo := range box.Repos {
			commit, err := courier.Snapshot(ctx, repo)
			if err != nil {
				return fmt.Errorf("read %s in the box: %w", repo.BoxDir(), err)
			}
			if commit == "" {
				c.host.notice("The box has removed the repository %s, which stays as it is here.", repo.Path)
				continue
			}
			snapshots = append(snapshots, Snapshot{repo, commit})
		}
		return nil
	})
	return snapshots, err
}

// Changes lists the files that the box has changed, and that the host does not have yet.
// With ignored set, it adds env files and an agentbox.yaml that git ignores.
func (c *Connection) Changes(ctx context.Context, ignored bool) (all []teleport.Change, err error) {
	snapshots, err := c.Snapshots(ctx)
	if err != nil {
		return nil, err
	}
	for _, s := range snapshots {
		changes, err := teleport.Changes(ctx, s.Repo, s.Commit, c.guard())
		if err != nil {
			return nil, err
		}
		all = append(all, changes...)
		if ignored {
			courier := teleport.Courier{Client: c.Client}
			if changes, err = courier.IgnoredChanges(ctx, s.Repo, c.Box.Carried, c.guard()); err != nil {
				return nil, err
			}
			all = append(all, changes...)
		}
	}
	return all, nil
}

// Merge merges the box's branch in each of its repositories, and tells done of each that had commits.
func (c *Connection) Merge(ctx context.Context, done func(store.Repo, teleport.Merged)) error {
	snapshots, err := c.Snapshots(ctx)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(snapshots, func(s Snapshot) bool { return !s.Repo.Plain }) {
		return errors.New("this project has no git, so there is no branch to merge\nUse `agentbox apply`")
	}
	// A submodule goes before the repository that points at its commit.
	for _, s := range slices.Backward(snapshots) {
		if s.Repo.Problem != "" {
			return fmt.Errorf("not all commits of %s have landed: %s", s.Repo.BoxDir(), s.Repo.Problem)
		} else if s.Repo.Plain {
			continue
		}
		merged, err := teleport.Merge(ctx, s.Repo, s.Commit)
		if err != nil {
			return fmt.Errorf("merge in %s: %w", s.Repo.WorkTree, err)
		} else if merged.Commits > 0 {
			done(s.Repo, merged)
		}
	}
	return nil
}
