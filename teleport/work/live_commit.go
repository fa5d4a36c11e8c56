package work

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"agentbox/internal/store"
	"agentbox/internal/text"
)

// The methods in this file that take a state expect the one that Review showed to the user, and fail if
// the box has changed since. With an empty state they act on the box as it is.

// Commit commits the agent's uncommitted changes, and returns the number of files. The user's own
// uncommitted work stays as it is, and the project's hooks do not run.
func (l Live) Commit(ctx context.Context, state, message string) (files int, err error) {
	result, files, err := l.commit(ctx, state, message)
	if err != nil {
		return files, err
	}
	return files, result.Close()
}

// commit also returns the result with the new commit, which the caller closes.
func (l Live) commit(ctx context.Context, state, message string) (result *Result, files int, err error) {
	if result, err = l.FullResult(ctx); err != nil {
		return nil, 0, err
	}
	if err = result.CheckState(ctx, state); err == nil {
		files, err = result.Commit(ctx, l.Client, message)
	}
	if err == nil {
		err = l.Land(ctx)
	}
	if err == nil {
		err = result.VerifyLanded(ctx)
	}
	if err != nil {
		return nil, files, errors.Join(err, result.Close())
	}
	return result, files, nil
}

// CommitAndMerge commits the agent's uncommitted changes, and then merges all that a review shows.
func (l Live) CommitAndMerge(ctx context.Context, state, message string, writer Writer) ([]Merged, error) {
	result, files, err := l.commit(ctx, state, message)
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

// PrepareMerge uploads the host's HEAD to one of the box's repositories, for the agent to merge. It first commits
// the agent's changes and stashes the user's, and reports whether there was anything to stash.
func (l Live) PrepareMerge(ctx context.Context, path, message string) (stashed bool, err error) {
	result, _, err := l.commit(ctx, "", message)
	if err != nil {
		return false, err
	}
	defer result.Close()
	repo := result.Repo(path)
	if repo == nil || repo.Plain || repo.Head == "" {
		return false, fmt.Errorf("box %s has no commits in %s", l.Box.Name, path)
	}
	return repo.SendHead(ctx, l.Client)
}

// Repo returns the box's git repository at a path in the project, or its first one if the path is empty.
func (l Live) Repo(path string) (store.Repo, error) {
	for _, repo := range l.Box.Repos {
		matches := path == "" || repo.Path == strings.TrimSuffix(path, "/")
		if matches && !repo.Plain {
			return repo, nil
		}
	}
	return store.Repo{}, fmt.Errorf("box %s has no git repository at %s", l.Box.Name, cmp.Or(path, "its top"))
}

// BeforePush returns the commit that a push of one of the box's repositories is to send, and notes for the user.
// Without a state, a box whose files cannot be read still pushes its HEAD.
func (l Live) BeforePush(ctx context.Context, state, path string) (commit string, notes []string, err error) {
	repo, err := l.Repo(path)
	if err != nil {
		return "", nil, err
	}
	result, err := l.Result(ctx)
	if err != nil && state == "" && ctx.Err() == nil {
		return "", []string{fmt.Sprintf("What is uncommitted stays behind, and could not be listed: %v", err)}, nil
	} else if err != nil {
		return "", nil, err
	}
	defer result.Close()
	if err := result.CheckState(ctx, state); err != nil {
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
			const note = "The push also publishes %s of yours that the box started from, and that no remote has."
			notes = append(notes, fmt.Sprintf(note, text.Count(count, "commit")))
		}
	}
	uncommitted, uncommittedErr := result.Uncommitted(ctx)
	userWork, userWorkErr := result.UserWorkInCommits(ctx)
	if len(userWork) > 0 {
		notes = append(notes, fmt.Sprintf("The commits contain your own uncommitted work on %s.", text.Some(userWork, 10)))
	}
	if len(uncommitted) > 0 {
		notes = append(notes, fmt.Sprintf("Uncommitted in the box, and so not pushed: %s.", text.Some(uncommitted, 10)))
	}
	return commit, notes, errors.Join(uncommittedErr, userWorkErr)
}
