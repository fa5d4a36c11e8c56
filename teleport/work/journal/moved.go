package journal

import (
	"context"
	"errors"
	"slices"

	"agentbox/internal/store"
	"agentbox/teleport/relocate"
)

// FollowMove updates the paths in the journals of a project that has moved, so that undo finds them. before and after
// are the old and new record of one of its boxes. Unless all is set, it updates only that box's journals.
func FollowMove(ctx context.Context, options Options, before, after store.Box, all bool) error {
	writes, err := listWrites(options.Store, undoFolder)
	writes = slices.DeleteFunc(writes, func(write OldWrite) bool { return write.Project != before.Project })
	if err != nil || len(writes) == 0 {
		return err
	}
	l, err := Acquire(ctx, options)
	if err != nil {
		return err
	}
	defer l.Release()
	moved := func(path string) string { return relocate.Rebased(path, before.Project, after.Project) }
	var failures error
	for _, write := range writes {
		j, err := readJournal(write.dir)
		if err != nil || j.Project != before.Project || !all && j.Box != before.Name {
			continue // Another command has removed or updated it, or it belongs to another box.
		}
		j.Project = after.Project
		for _, k := range j.Checkouts {
			k.WorkTree = moved(k.WorkTree)
			k.GitDir = moved(k.GitDir)
			k.CommonDir = moved(k.CommonDir)
		}
		failures = errors.Join(failures, j.save(), j.saveSummary())
	}
	return failures
}
