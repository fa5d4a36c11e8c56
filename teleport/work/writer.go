package work

import (
	"context"
	"path/filepath"

	"agentbox/internal/archive"
	"agentbox/internal/store"
	"agentbox/teleport/work/journal"
)

// Writer runs the commands that change the user's checkouts.
type Writer struct {
	Store store.Store
	// Ask asks a question whose safe answer is no. It is nil if there is no user to ask.
	Ask func(ctx context.Context, question string) (bool, error)
	// Notice prints a message about a write that was killed and rolled back.
	Notice func(format string, args ...any)

	// beforeChange lets a test fail or kill a write before each change.
	beforeChange func() error
}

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

func (w Writer) options() journal.Options {
	return journal.Options{Store: w.Store, Ask: w.Ask, Notice: w.Notice, BeforeChange: w.beforeChange}
}

// Recover rolls back a write that was killed. Every command calls it first.
func (w Writer) Recover(ctx context.Context) error { return journal.Recover(ctx, w.options()) }

// FollowMove lets undo find the writes to a project that has moved. See journal.FollowMove.
func (w Writer) FollowMove(ctx context.Context, before, after store.Box, all bool) error {
	return journal.FollowMove(ctx, w.options(), before, after, all)
}
