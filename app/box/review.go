package box

import (
	"context"
	"errors"
	"slices"

	"agentbox/internal/store"
	"agentbox/provider"
	"agentbox/teleport"
	"agentbox/teleport/work"
)

// Look lands the box's commits, and returns its result for a review. It leaves nothing on the host once that is closed.
func (c *Connection) Look(ctx context.Context) (*work.Result, error) { return c.result(ctx, false) }

// Take is Look for a result that is to be written, committed or kept: the files of LFS come too.
func (c *Connection) Take(ctx context.Context) (*work.Result, error) { return c.result(ctx, true) }

func (c *Connection) result(ctx context.Context, largeFiles bool) (result *work.Result, err error) {
	if err := c.Land(ctx); err != nil {
		return nil, err
	}
	_, err = c.host.withFetcher(ctx, c.Box.ID, c.Client, func(courier *teleport.Fetcher, box store.Box) (err error) {
		result, err = work.Look(ctx, courier, box, work.Dir(c.host.Store, box.ID), largeFiles)
		return err
	})
	if err != nil && result != nil {
		return nil, errors.Join(err, result.Close())
	}
	return result, err
}

// KeepResult stores the box's result, so that it can be shown while the box does not run.
func (c *Connection) KeepResult(ctx context.Context) error {
	result, err := c.Take(ctx)
	if err != nil {
		return err
	}
	return errors.Join(result.Keep(), result.Close())
}

// Review is Look for any box. For a task at rest it uses the result that was kept, and does not wake it.
func (h *Host) Review(ctx context.Context, box store.Box) (*work.Result, error) {
	if box.State != provider.Running && box.Task != nil {
		if result, err := work.Open(ctx, box, work.Dir(h.Store, box.ID)); !errors.Is(err, work.ErrNotKept) {
			return result, err
		}
	}
	c, err := h.Connect(ctx, box)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	return c.Look(ctx)
}

// Writer writes to the user's checkouts. It asks nothing until it is given a way to.
func (h *Host) Writer() work.Writer { return work.Writer{Store: h.Store, Notice: h.Notice} }

// IgnoredFiles reads the env files and the agentbox.yaml that git ignores in one of the box's repositories.
func (c *Connection) IgnoredFiles(ctx context.Context, repo store.Repo) ([]teleport.LooseFile, error) {
	return teleport.LooseFiles(ctx, c.Client, repo)
}

// Fingerprint differs whenever the box's files do, apart from those that git ignores.
func (c *Connection) Fingerprint(ctx context.Context) (string, error) {
	result, err := c.Look(ctx)
	if err != nil {
		return "", err
	}
	defer result.Close()
	return result.Fingerprint(ctx)
}

// FindAny returns the living box that reference stands for, as Find does, or else the result of the saved box of that name.
// A saved box is never taken for the project's only one.
func (h *Host) FindAny(ctx context.Context, dir, reference string) (living store.Box, saved *work.Result, err error) {
	living, err = h.findLiving(ctx, dir, reference)
	if !errors.Is(err, errNoBox) {
		return living, nil, err
	}
	found, savedErr := h.FindSaved(ctx, dir, reference)
	if errors.Is(savedErr, ErrNotSaved) {
		return living, nil, err
	} else if savedErr != nil {
		return living, nil, savedErr
	}
	saved, err = found.Result(ctx)
	return living, saved, err
}

// FindResult returns the result of the box that FindAny finds. Read gets it from a living one.
func (h *Host) FindResult(ctx context.Context, dir, reference string, read func(*Connection, context.Context) (*work.Result, error)) (*work.Result, error) {
	box, saved, err := h.FindAny(ctx, dir, reference)
	if err != nil || saved != nil {
		return saved, err
	}
	c, err := h.Connect(ctx, box)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	return read(c, ctx)
}

// ResultRef is what the user can call the box's HEAD in git. A project without git has none.
func ResultRef(ctx context.Context, box store.Box) (string, error) {
	for _, repo := range box.Repos {
		if !repo.Plain {
			return teleport.ResultRef(ctx, repo)
		}
	}
	return "", nil
}

// Log lists the commits of the box that FindAny finds, and returns its record. It wakes no box.
func (h *Host) Log(ctx context.Context, dir, reference string, sinceStart bool) (box store.Box, all []work.Commit, err error) {
	box, saved, err := h.FindAny(ctx, dir, reference)
	if err != nil {
		return box, nil, err
	} else if saved != nil {
		defer saved.Close()
		all, err = saved.Log(ctx, sinceStart)
		return saved.Box, all, err
	}
	if _, err := h.Status(ctx, box); err != nil {
		return box, nil, err
	}
	for _, repo := range box.Repos {
		commits, err := work.Log(ctx, repo, sinceStart)
		if err != nil {
			return box, nil, err
		}
		all = append(all, commits...)
		notices, err := work.OtherBranches(ctx, repo)
		if err != nil {
			return box, nil, err
		}
		for _, notice := range notices {
			h.Notice("%s", notice)
		}
	}
	return box, all, nil
}

// DestroyAndLocate destroys the box, and returns the branch or the ref that then has its result, uncommitted
// changes included. That is empty if it had none, or if the project has no git.
func (c *Connection) DestroyAndLocate(ctx context.Context) (remains Remains, ref string, err error) {
	result, err := c.Look(ctx)
	if err != nil {
		return remains, "", err
	}
	uncommitted, err := result.Uncommitted(ctx)
	if err := errors.Join(err, result.Close()); err != nil {
		return remains, "", err
	}
	if ref, err = ResultRef(ctx, c.Box); err != nil {
		return remains, "", err
	}
	if remains, err = c.host.Destroy(ctx, c.Box, false); err != nil || ref == "" {
		return remains, "", err
	}
	if len(uncommitted) > 0 && slices.ContainsFunc(result.Repos, func(r *work.Repo) bool { return len(r.Private) > 0 }) {
		c.host.Notice("No ref holds the files that only their owner can read. `agentbox apply %s` brings those too.", c.Box.Name)
	}
	if len(uncommitted) == 0 && slices.ContainsFunc(remains.Branches, func(repo store.Repo) bool { return repo.Branch == ref }) {
		return remains, ref, nil
	}
	for _, saved := range remains.Work() {
		if len(uncommitted) > 0 && slices.Contains(saved.Refs, "work") {
			return remains, saved.Prefix + "/work", nil
		} else if result.Repo(saved.Repo.Path) != nil && result.Repo(saved.Repo.Path).Head != saved.Repo.Start {
			return remains, saved.Prefix + "/HEAD", nil
		}
	}
	return remains, "", nil
}
