package box

import (
	"context"
	"errors"
	"fmt"

	"agentbox/internal/text"
	"agentbox/teleport/work"
)

// Each of these takes the state that the user was shown, from work.Review, and fails with a *work.MovedOn
// if the box is in another. With an empty state it acts on the present one.

// Commit commits the agent's uncommitted changes, and returns how many files that was. The user's own
// uncommitted work stays as it is, and the project's hooks do not run.
func (c *Connection) Commit(ctx context.Context, state, message string) (files int, err error) {
	result, files, err := c.commit(ctx, state, message)
	if err != nil {
		return files, err
	}
	return files, result.Close()
}

// commit also returns the result with the new commit, which the caller closes.
func (c *Connection) commit(ctx context.Context, state, message string) (result *work.Result, files int, err error) {
	if result, err = c.Take(ctx); err != nil {
		return nil, 0, err
	}
	if err = result.Expect(ctx, state); err == nil {
		files, err = result.Commit(ctx, c.Client, message)
	}
	if err == nil {
		err = c.Land(ctx)
	}
	if err == nil {
		err = result.Landed(ctx)
	}
	if err != nil {
		return nil, files, errors.Join(err, result.Close())
	}
	return result, files, nil
}

// CommitAndMerge merges all that a review shows, by first committing what the agent has not.
func (c *Connection) CommitAndMerge(ctx context.Context, state, message string, writer work.Writer) ([]work.Merged, error) {
	result, files, err := c.commit(ctx, state, message)
	if err != nil {
		return nil, err
	}
	defer result.Close()
	merged, err := writer.Merge(ctx, result, false)
	if err != nil && files > 0 {
		return nil, fmt.Errorf("%w\nIn the box, the agent's changes to %s are now committed", err, text.Count(files, "file"))
	}
	return merged, err
}

// PrepareMerge gives one of the box's repositories the host's HEAD, for the agent to merge. So that git can,
// it commits the agent's changes and stashes the user's. It reports whether there was anything to stash.
func (c *Connection) PrepareMerge(ctx context.Context, path, message string) (stashed bool, err error) {
	result, _, err := c.commit(ctx, "", message)
	if err != nil {
		return false, err
	}
	defer result.Close()
	repo := result.Repo(path)
	if repo == nil || repo.Plain || repo.Head == "" {
		return false, fmt.Errorf("box %s has no commits in %s", c.Box.Name, path)
	}
	return repo.SendHead(ctx, c.Client)
}

// BeforePush returns the commit that a push of one of the box's repositories is to send, and what the
// user should be told of it. Without a state, a box whose files cannot be read still pushes its HEAD.
func (c *Connection) BeforePush(ctx context.Context, state, path string) (commit string, notes []string, err error) {
	repo, err := c.Repo(path)
	if err != nil {
		return "", nil, err
	}
	result, err := c.Look(ctx)
	if err != nil && state == "" && ctx.Err() == nil {
		return "", []string{fmt.Sprintf("What is uncommitted stays behind, and could not be listed: %v", err)}, nil
	} else if err != nil {
		return "", nil, err
	}
	defer result.Close()
	if err := result.Expect(ctx, state); err != nil {
		return "", nil, err
	}
	if found := result.Repo(repo.Path); found != nil {
		if state != "" {
			commit = found.Head
		}
		if err := found.CheckHead(); err != nil {
			return "", nil, err
		}
		if count, err := found.Unpublished(ctx); err != nil {
			return "", nil, err
		} else if count > 0 {
			notes = append(notes, fmt.Sprintf("The push also publishes %s of yours that the box started from, and that no remote has.", text.Count(count, "commit")))
		}
	}
	uncommitted, uncommittedErr := result.Uncommitted(ctx)
	yours, yoursErr := result.YoursInCommits(ctx)
	if len(yours) > 0 {
		notes = append(notes, fmt.Sprintf("The commits contain your own uncommitted work on %s.", text.Some(yours, 10)))
	}
	if len(uncommitted) > 0 {
		notes = append(notes, fmt.Sprintf("Uncommitted in the box, and so not pushed: %s.", text.Some(uncommitted, 10)))
	}
	return commit, notes, errors.Join(uncommittedErr, yoursErr)
}
