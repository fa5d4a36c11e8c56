package work

import (
	"context"
	"fmt"
	"slices"

	"agentbox/internal/text"
	"agentbox/teleport/work/journal"
)

// Applied reports what an apply or a download did.
type Applied struct {
	Changes []Change
	// Skipped names the files whose change was skipped, fully or partly, without the user declining it.
	Skipped []string
	// Forcible is set if any of them was skipped only because it has changed on the host.
	Forcible bool
	// Pointers names the submodules that the review shows at another commit. Only a merge updates those.
	Pointers []string
}

// Apply writes the agent's changes as uncommitted edits, merged with the user's. If any would conflict, it changes
// nothing.
func (w Writer) Apply(ctx context.Context, res *Result) (applied Applied, err error) {
	if err := res.checkFinished(); err != nil {
		return applied, err
	}
	lock, err := journal.Acquire(ctx, journal.Options(w))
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
		applied.Skipped = thrownAway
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
	conflicts := pathsOf(changes, func(c Change) bool { return c.Conflict })
	if len(conflicts) == 0 {
		return nil
	}
	return fmt.Errorf("nothing was changed, because the box's work conflicts with yours in %s\n`agentbox download %s` asks about each file",
		text.Some(conflicts, maxNamed), res.Box.Name)
}

// confirmDiscard asks whether to discard the user's work that the box has thrown away. Without a user to ask, the
// answer is no.
func confirmDiscard(ctx context.Context, lock *journal.Lock, paths []string) (bool, error) {
	if len(paths) == 0 || lock.Ask == nil {
		return false, nil
	}
	return lock.AskUser(ctx, fmt.Sprintf("The box has thrown away your uncommitted work on %s. Throw it away here too?", text.Some(paths, 100)))
}
