package box

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"agentbox/internal/store"
)

// deadCheckpoints finds the checkpoints that a killed command has left, except those whose snapshots are already listed.
func (pr Pruner) deadCheckpoints(listed []Orphan) (orphans []Orphan, err error) {
	checkpoints, err := pr.host.Store.Checkpoints()
	for i, checkpoint := range checkpoints {
		why := whyCheckpointIsDead(checkpoint, checkpoints[i+1:])
		if why == "" || isListed(listed, "snapshot", checkpoint.ID) || pr.host.Store.Busy(checkpoint.Box, store.Lifecycle) {
			continue
		}
		orphans = append(orphans, Orphan{Kind: "checkpoint", Name: checkpoint.Name, Detail: why, Remove: func(ctx context.Context) error {
			// It may have been finished since it was read.
			now, err := pr.host.Store.Checkpoints()
			unchanged := func(c store.Checkpoint) bool { return c.ID == checkpoint.ID && c.Ready == checkpoint.Ready }
			if err != nil || !slices.ContainsFunc(now, unchanged) {
				return err
			}
			return deleteCheckpoint(ctx, pr.host, checkpoint)
		}})
	}
	return orphans, err
}

// whyCheckpointIsDead says why nothing can use a checkpoint, given those that were begun after it. It is empty if something can.
func whyCheckpointIsDead(checkpoint store.Checkpoint, later []store.Checkpoint) string {
	switch {
	case !checkpoint.Ready:
		return "it was never finished"
	case slices.ContainsFunc(later, func(c store.Checkpoint) bool {
		return c.Ready && c.Project == checkpoint.Project && c.Name == checkpoint.Name
	}):
		return "a newer one has replaced it"
	}
	return ""
}

// strayFolders finds the scratch folders of boxes whose records are gone.
func (pr Pruner) strayFolders() (orphans []Orphan) {
	entries, _ := os.ReadDir(pr.host.Store.Path("work")) // There is none before the first box.
	for _, entry := range entries {
		id := entry.Name()
		dir := pr.host.Store.Path("work", id)
		if pr.hasRecord(id) || pr.host.Store.Busy(id, store.Lifecycle) || !hasData(dir) {
			continue
		}
		orphans = append(orphans, Orphan{Kind: "files", Name: dir, Detail: "of a box that is not on record", Remove: func(ctx context.Context) error {
			if pr.hasRecord(id) {
				return nil
			}
			return pr.host.Store.Remove(ctx, id)
		}})
	}
	return orphans
}

// hasData is false for a folder with only lock files. A command makes one just before it adds a record, or just after that is removed.
func hasData(dir string) bool {
	entries, _ := os.ReadDir(dir) // A folder that has just been removed has no data.
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return filepath.Ext(entry.Name()) != ".lock" })
}

// halfWritten finds the temporary files that killed writers have left in the store.
func (pr Pruner) halfWritten(ctx context.Context) (orphans []Orphan, err error) {
	files, err := pr.host.Store.HalfWritten(ctx)
	for _, file := range files {
		orphans = append(orphans, Orphan{
			Kind:   "files",
			Name:   file,
			Detail: "half written",
			Remove: func(context.Context) error { return os.RemoveAll(file) },
		})
	}
	return orphans, err
}
