package work

import (
	"context"
	"slices"

	"agentbox/internal/git"
	"agentbox/internal/text"
	"agentbox/teleport/work/journal"
)

// DownloadOptions adjust a download.
type DownloadOptions struct {
	// Only, if it is set, picks the files by their paths in the project.
	Only func(path string) bool
	// Ignored, if it is set, reads the ignored files to download too.
	Ignored IgnoredReader
	// List receives the changes before any is written, and returns whether to continue.
	List func([]Change) (bool, error)
	// Asks is set if List may wait for the user.
	Asks bool
	// Force replaces the files that have changed on the host.
	Force bool
}

// Download copies the box's version of each file that it has changed. It asks about each that has changed on the host too.
func (w Writer) Download(ctx context.Context, res *Result, options DownloadOptions) (downloaded Applied, err error) {
	lock, err := journal.Acquire(ctx, journal.Options(w))
	if err != nil {
		return downloaded, err
	}
	defer lock.Release()
	changes, heads, err := res.downloads(ctx, w, options)
	if err != nil {
		return downloaded, err
	}
	confirmed, err := lock.Confirm(ctx, options.Asks, func() (bool, error) { return options.List(changes) })
	if !confirmed || err != nil {
		return downloaded, err
	}
	for _, change := range changes {
		write := change.Blocked == "" && (!change.Conflict || options.Force)
		if !write && change.Blocked == "" && lock.Ask != nil {
			if write, err = lock.AskUser(ctx, change.question()); err != nil {
				return Applied{}, err
			}
		} else if !write {
			downloaded.Skipped = append(downloaded.Skipped, change.Path)
			downloaded.Forcible = downloaded.Forcible || change.Blocked == ""
		}
		if write {
			change.result = change.box
			downloaded.Changes = append(downloaded.Changes, change)
		}
	}
	j, err := res.planChanges(ctx, "download", downloaded.Changes, heads)
	if err != nil {
		return downloaded, journal.Unchanged(err)
	}
	return downloaded, lock.Write(ctx, j)
}

func (res *Result) downloads(ctx context.Context, w Writer, options DownloadOptions) ([]Change, map[*Repo]git.Head, error) {
	guard := Guard(w.Store, res.Box)
	pending, err := res.pending(ctx, guard, false)
	if err != nil {
		return nil, nil, err
	}
	changes := pending.changes
	if options.Ignored != nil {
		for _, r := range res.Repos {
			ignored, err := r.ignoredChanges(ctx, options.Ignored, guard)
			if err != nil {
				return nil, nil, err
			}
			changes = append(changes, ignored...)
		}
	}
	if options.Only != nil {
		changes = slices.DeleteFunc(changes, func(c Change) bool { return !options.Only(c.Path) })
	}
	for i, change := range changes {
		changes[i].Conflict = change.Conflict || change.ThrownAway
	}
	markObstacles(changes, func(c Change) bool { return c.Kind == "deleted" && (!c.Conflict || options.Force) })
	return changes, pending.heads, nil
}

func (c Change) question() string {
	if c.ThrownAway {
		return "The box has thrown away your uncommitted work on " + text.Line(c.Path) + ". Replace your version?"
	}
	return text.Line(c.Path) + " has changed here too. Replace your version?"
}
