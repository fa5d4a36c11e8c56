package box

import (
	"context"
	"errors"
	"slices"

	"agentbox/internal/store"
	"agentbox/teleport"
	"agentbox/teleport/work"
)

// Review is Look for any box. For a task at rest it uses the result that was kept, and does not wake it.
func (b Boxes) Review(ctx context.Context, box store.Box) (*work.Result, error) {
	if box.State != store.Running && box.Task != nil {
		if result, err := work.Open(ctx, box, work.Dir(b.host.Store, box.ID)); !errors.Is(err, work.ErrNotKept) {
			return result, err
		}
	}
	c, err := b.host.Connect(ctx, box)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	return c.Work().Result(ctx)
}

// Ignored reads the env files and the agentbox.yaml that git ignores in one of the box's repositories.
func (f Files) Ignored(ctx context.Context, repo store.Repo) ([]teleport.LooseFile, error) {
	return teleport.LooseFiles(ctx, f.conn.Client, repo)
}

// FindAny returns the living box that reference stands for, as Find does, or else the result of the saved box of that name.
// A saved box is never taken for the project's only one.
func (b Boxes) FindAny(ctx context.Context, dir, reference string) (living store.Box, saved *work.Result, err error) {
	living, err = b.findLiving(ctx, dir, reference)
	if !errors.Is(err, errNoBox) {
		return living, nil, err
	}
	found, savedErr := b.host.Saved().Find(ctx, dir, reference)
	if errors.Is(savedErr, ErrNotSaved) {
		return living, nil, err
	} else if savedErr != nil {
		return living, nil, savedErr
	}
	saved, err = found.Result(ctx)
	return living, saved, err
}

// FindResult returns the result of the box that FindAny finds. Read gets it from a living one.
func (b Boxes) FindResult(ctx context.Context, dir, reference string, read func(work.Live, context.Context) (*work.Result, error)) (*work.Result, error) {
	box, saved, err := b.FindAny(ctx, dir, reference)
	if err != nil || saved != nil {
		return saved, err
	}
	c, err := b.host.Connect(ctx, box)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	return read(c.Work(), ctx)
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
func (b Boxes) Log(ctx context.Context, dir, reference string, sinceStart bool) (box store.Box, all []work.Commit, err error) {
	box, saved, err := b.FindAny(ctx, dir, reference)
	if err != nil {
		return box, nil, err
	} else if saved != nil {
		defer saved.Close()
		all, err = saved.Log(ctx, sinceStart)
		return saved.Box, all, err
	}
	if _, err := b.Status(ctx, box); err != nil {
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
			b.host.Notice("%s", notice)
		}
	}
	return box, all, nil
}

// DestroyAndLocate destroys the box, and returns the branch or the ref that then has its result, uncommitted
// changes included. That is empty if it had none, or if the project has no git.
func (c *Connection) DestroyAndLocate(ctx context.Context) (destroyed DestroyResult, ref string, err error) {
	result, err := c.Work().Result(ctx)
	if err != nil {
		return destroyed, "", err
	}
	uncommitted, err := result.Uncommitted(ctx)
	if err := errors.Join(err, result.Close()); err != nil {
		return destroyed, "", err
	}
	if ref, err = ResultRef(ctx, c.Box); err != nil {
		return destroyed, "", err
	}
	if destroyed, err = c.host.Lifecycle().Destroy(ctx, c.Box, false); err != nil || ref == "" {
		return destroyed, "", err
	}
	if len(uncommitted) > 0 && slices.ContainsFunc(result.Repos, func(r *work.Repo) bool { return len(r.Private) > 0 }) {
		c.host.Notice("No ref holds the files that only their owner can read. `agentbox apply %s` brings those too.", c.Box.Name)
	}
	if len(uncommitted) == 0 && slices.ContainsFunc(destroyed.Branches, func(repo store.Repo) bool { return repo.Branch == ref }) {
		return destroyed, ref, nil
	}
	for _, saved := range destroyed.Work() {
		if len(uncommitted) > 0 && slices.Contains(saved.Refs, "work") {
			return destroyed, saved.Prefix + "/work", nil
		} else if result.Repo(saved.Repo.Path) != nil && result.Repo(saved.Repo.Path).Head != saved.Repo.Start {
			return destroyed, saved.Prefix + "/HEAD", nil
		}
	}
	return destroyed, "", nil
}
