package box

import (
	"context"
	"errors"
	"slices"

	"agentbox/internal/store"
	"agentbox/teleport/landing"
	"agentbox/teleport/work"
)

// Review returns a box's result. For a suspended task it uses the stored result, and does not wake the box.
func (b Boxes) Review(ctx context.Context, box store.Box) (*work.Result, error) {
	if box.State != store.Running && box.Task != nil {
		if result, err := work.Open(ctx, box, work.Dir(b.host.Store, box.ID)); !errors.Is(err, work.ErrNoSnapshot) {
			return result, err
		}
	}
	return b.readResult(ctx, box, work.Live.Result)
}

// FindResult returns the result of a living or saved box. For a living box it calls read.
func (b Boxes) FindResult(ctx context.Context, dir, reference string, read ReadResult) (*work.Result, error) {
	box, saved, err := b.findAny(ctx, dir, reference)
	if err != nil || saved != nil {
		return saved, err
	}
	return b.readResult(ctx, box, read)
}

// ReadResult is work.Live.Result or work.Live.FullResult.
type ReadResult = func(work.Live, context.Context) (*work.Result, error)

func (b Boxes) readResult(ctx context.Context, box store.Box, read ReadResult) (*work.Result, error) {
	c, err := b.host.Connect(ctx, box)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	return read(c.Work(), ctx)
}

// ResultRef returns the name of the box's HEAD in the user's repository. It is empty for a project without git.
func ResultRef(ctx context.Context, box store.Box) (string, error) {
	for _, repo := range box.Repos {
		if !repo.Plain {
			return landing.ResultRef(ctx, repo)
		}
	}
	return "", nil
}

// Log lists the commits of a living or saved box, and returns its record. It wakes no box.
func (b Boxes) Log(ctx context.Context, dir, reference string, sinceStart bool) (box store.Box, all []work.Commit, err error) {
	box, saved, err := b.findAny(ctx, dir, reference)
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
		c.host.Notice("No ref holds the files that only their owner can read. `agentbox apply %s` copies those too.", c.Box.Name)
	}
	if len(uncommitted) == 0 && slices.ContainsFunc(destroyed.Branches, func(repo store.Repo) bool { return repo.Branch == ref }) {
		return destroyed, ref, nil
	}
	for _, saved := range destroyed.Work() {
		if len(uncommitted) > 0 && slices.Contains(saved.Refs, "work") {
			return destroyed, saved.Prefix + "/work", nil
		} else if repo := result.Repo(saved.Repo.Path); repo != nil && repo.Head != saved.Repo.Start {
			return destroyed, saved.Prefix + "/HEAD", nil
		}
	}
	return destroyed, "", nil
}
