package box

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"agentbox/internal/store"
	"agentbox/provider"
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
				c.host.Notice("The box has removed the repository %s, which stays as it is here.", repo.Path)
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

// Review returns the box's files as Snapshots does. For a task at rest it uses those from before, and does not wake it.
func (h *Host) Review(ctx context.Context, box store.Box) (snapshots []Snapshot, err error) {
	if box.State == store.Queued {
		return nil, nil
	}
	for _, repo := range box.Repos {
		if box.State == provider.Running || box.Task == nil {
			break
		}
		if commit, err := teleport.LastSnapshot(ctx, repo); err != nil {
			return nil, err
		} else if commit != "" {
			snapshots = append(snapshots, Snapshot{repo, commit})
		}
	}
	if snapshots != nil {
		return snapshots, nil
	}
	c, err := h.Connect(ctx, box)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	return c.Snapshots(ctx)
}

// WriteDiff writes all that differs between the teleport and the snapshots, as a patch or as a summary.
func WriteDiff(ctx context.Context, snapshots []Snapshot, stat bool, out io.Writer) error {
	for _, s := range snapshots {
		w := out
		if stat && s.Repo.Path != "." {
			w = &headed{Writer: out, heading: "In " + s.Repo.Path + ":\n"}
		}
		if err := teleport.Diff(ctx, s.Repo, s.Commit, stat, w); err != nil {
			return err
		}
	}
	return nil
}

// headed writes its heading only if something follows.
type headed struct {
	io.Writer
	heading string
}

func (h *headed) Write(p []byte) (int, error) {
	if _, err := io.WriteString(h.Writer, h.heading); err != nil {
		return 0, err
	}
	h.heading = ""
	return h.Writer.Write(p)
}
