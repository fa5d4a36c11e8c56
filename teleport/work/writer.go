package work

import (
	"context"
	"path/filepath"

	"agentbox/internal/archive"
	"agentbox/internal/store"
	"agentbox/teleport/work/journal"
)

// Writer runs the commands that change the user's checkouts.
type Writer journal.Options

// Guard protects the git directories of a box's repositories, and agentbox's own state.
func Guard(state store.Store, box store.Box) archive.Guard {
	guard := archive.Guard{state.Path()}
	if home, err := filepath.EvalSymlinks(state.Path()); err == nil {
		guard = append(guard, home)
	}
	for _, repo := range box.Repos {
		guard = append(guard, repo.GitDir, repo.CommonDir)
	}
	return guard
}

// Recover rolls back a write that was killed. Every command calls it first.
func (w Writer) Recover(ctx context.Context) error { return journal.Recover(ctx, journal.Options(w)) }

// FollowMove lets undo find the writes to a project that has moved. See journal.FollowMove.
func (w Writer) FollowMove(ctx context.Context, before, after store.Box, all bool) error {
	return journal.FollowMove(ctx, journal.Options(w), before, after, all)
}
