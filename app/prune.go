package app

import (
	"context"
	"errors"
	"fmt"
	"time"

	"agentbox/app/box"
	"agentbox/internal/text"
)

// PruneOptions adjust a prune.
type PruneOptions struct {
	DryRun, Yes bool
	// Saved also removes the project's saved boxes and undo data that are older than Days.
	Saved bool
	Days  uint16
}

// Prune finds what no box needs any more, passes it to list, and removes it once the user agrees.
func (in Installation) Prune(ctx context.Context, ui UI, options PruneOptions, list func([]box.Orphan) error) error {
	var savedBefore time.Time
	if options.Saved {
		savedBefore = time.Now().AddDate(0, 0, -int(options.Days))
	}
	orphans, err := in.host.Pruner().Orphans(ctx, workingDir(), savedBefore)
	if err != nil {
		return err
	}
	if err := list(orphans); err != nil {
		return err
	}
	return removeOrphans(ctx, ui, options, orphans)
}

func removeOrphans(ctx context.Context, ui UI, options PruneOptions, orphans []box.Orphan) (failures error) {
	if len(orphans) == 0 {
		notify(ui, "Nothing to prune.")
		return nil
	}
	if options.DryRun {
		return nil
	}
	if yes, err := confirmUnless(ctx, ui, options.Yes, "Remove these?", "remove these"); !yes {
		return err
	}
	for _, orphan := range orphans {
		if err := orphan.Remove(ctx); err != nil {
			failures = errors.Join(failures, fmt.Errorf("remove %s: %w", orphan.Name, err))
		}
	}
	if failures == nil {
		notify(ui, "Removed %s.", text.Count(len(orphans), "item"))
	}
	return failures
}
