package work

import (
	"context"
	"fmt"
	"slices"

	"agentbox/internal/git"
	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/store"
	"agentbox/internal/text"
	"agentbox/teleport/work/journal"
)

// Applied tells what an apply or a download did.
type Applied struct {
	Changes []Change
	// Left names the files whose change did not come, or not whole, though the user did not say no.
	Left []string
	// Forcible is set if any of them is left only because it has changed on the host.
	Forcible bool
	// Pointers names the submodules that the review shows at another commit. Only a merge brings that.
	Pointers []string
}

// Apply brings the agent's changes as uncommitted edits, merged with the user's. If any would conflict, it changes nothing.
func (w Writer) Apply(ctx context.Context, res *Result) (applied Applied, err error) {
	for _, r := range res.Repos {
		if err := r.checkFinished(); err != nil {
			return applied, err
		}
	}
	lock, err := journal.Acquire(ctx, w.options())
	if err != nil {
		return applied, err
	}
	defer lock.Release()
	pending, err := res.pending(ctx, Guard(w.Store, res.Box), true)
	if err != nil {
		return applied, err
	}
	changes := pending.changes
	if err := checkClean(res, changes); err != nil {
		return applied, err
	}
	thrownAway := pathsOf(changes, func(c Change) bool { return c.ThrownAway })
	agreed, err := confirmDiscard(ctx, lock, thrownAway)
	if err != nil {
		return applied, err
	} else if !agreed {
		applied.Left = thrownAway
	}
	for _, change := range changes {
		if agreed {
			change.result = change.ifDiscarded
		}
		host := change.disk.Version(change.name)
		change.ThrownAway = false
		change.Kind = kindOf(host.Exists(), change.result.Exists())
		if change.result != host {
			applied.Changes = append(applied.Changes, change)
		}
	}
	markObstacles(applied.Changes, func(c Change) bool { return !c.result.Exists() })
	if err := checkClean(res, applied.Changes); err != nil {
		return applied, err
	}
	applied.Pointers = pending.pointers
	j, err := res.planChanges(ctx, "apply", applied.Changes, pending.heads)
	if err != nil {
		return applied, journal.Unchanged(err)
	}
	return applied, lock.Write(ctx, j)
}

func pathsOf(changes []Change, chosen func(Change) bool) (paths []string) {
	for _, change := range changes {
		if chosen(change) {
			paths = append(paths, change.Path)
		}
	}
	return paths
}

func checkClean(res *Result, changes []Change) error {
	if i := slices.IndexFunc(changes, func(c Change) bool { return c.Blocked != "" }); i >= 0 {
		return fmt.Errorf("nothing was changed, because %s cannot be written: %s\n`agentbox download %s` brings the other files",
			text.Line(changes[i].Path), text.Line(changes[i].Blocked), res.Box.Name)
	}
	missing := pathsOf(changes, func(c Change) bool { return c.Conflict && !c.disk.Version(c.name).Exists() })
	if len(missing) > 0 {
		return fmt.Errorf("nothing was changed, because the box has edited %s, which your checkout lacks\n"+
			"Run `git pull` or `git sparse-checkout add` if that brings it. `agentbox merge %s` follows a rename, and `agentbox download %[2]s` asks about each file",
			text.Some(missing, maxNamed), res.Box.Name)
	}
	stuck := pathsOf(changes, func(c Change) bool { return c.Conflict })
	if len(stuck) == 0 {
		return nil
	}
	return fmt.Errorf("nothing was changed, because the box's work conflicts with yours in %s\n`agentbox download %s` asks about each file",
		text.Some(stuck, maxNamed), res.Box.Name)
}

// confirmDiscard says no for a user who cannot be asked.
func confirmDiscard(ctx context.Context, lock *journal.Lock, paths []string) (bool, error) {
	if len(paths) == 0 || lock.Ask == nil {
		return false, nil
	}
	return lock.AskUser(ctx, fmt.Sprintf("The box has thrown away your uncommitted work on %s. Throw it away here too?", text.Some(paths, 100)))
}

// DownloadOptions adjust a download.
type DownloadOptions struct {
	// Only, if it is set, picks the files by their paths in the project.
	Only func(path string) bool
	// Ignored, if it is set, reads the ignored files of a repository that are to come too.
	Ignored func(context.Context, store.Repo) ([]repoapi.IgnoredFile, error)
	// List is shown the files first. It returns whether to go on, and may take long.
	List func([]Change) (bool, error)
	// Asks is set if List may wait for the user.
	Asks bool
	// Force replaces the files that have changed on the host.
	Force bool
}

// Download copies the box's version of each file that it has changed. It asks about each that has changed on the host too.
func (w Writer) Download(ctx context.Context, res *Result, options DownloadOptions) (downloaded Applied, err error) {
	lock, err := journal.Acquire(ctx, w.options())
	if err != nil {
		return downloaded, err
	}
	defer lock.Release()
	changes, heads, err := res.downloads(ctx, w, options)
	if err != nil {
		return downloaded, err
	}
	goOn, err := lock.Confirm(ctx, options.Asks, func() (bool, error) { return options.List(changes) })
	if !goOn || err != nil {
		return downloaded, err
	}
	for _, change := range changes {
		take := change.Blocked == "" && (!change.Conflict || options.Force)
		if !take && change.Blocked == "" && lock.Ask != nil {
			if take, err = lock.AskUser(ctx, change.question()); err != nil {
				return Applied{}, err
			}
		} else if !take {
			downloaded.Left = append(downloaded.Left, change.Path)
			downloaded.Forcible = downloaded.Forcible || change.Blocked == ""
		}
		if take {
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
	for _, r := range res.Repos {
		if options.Ignored == nil {
			break
		}
		ignored, err := r.ignoredChanges(ctx, options.Ignored, guard)
		if err != nil {
			return nil, nil, err
		}
		changes = append(changes, ignored...)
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
