package box

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"agentbox/internal/store"
)

// deadCheckpoints finds the checkpoints that a killed command has left, except those whose snapshots are already listed.
func (s *orphanSearch) deadCheckpoints() error {
	checkpoints, err := s.host.Store.Checkpoints.List()
	for i, checkpoint := range checkpoints {
		why := whyCheckpointIsDead(checkpoint, checkpoints[i+1:])
		if why == "" || s.has("snapshot", checkpoint.ID) || s.host.Store.Locks.Held(checkpoint.Box, store.Lifecycle) {
			continue
		}
		s.add("checkpoint", checkpoint.Name, why, func(ctx context.Context) error {
			// It may have been finished since it was read.
			now, err := s.host.Store.Checkpoints.List()
			unchanged := func(c store.Checkpoint) bool { return c.ID == checkpoint.ID && c.Ready == checkpoint.Ready }
			if err != nil || !slices.ContainsFunc(now, unchanged) {
				return err
			}
			return deleteCheckpoint(ctx, s.host, checkpoint)
		})
	}
	return err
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
func (s *orphanSearch) strayFolders() {
	entries, _ := os.ReadDir(s.host.Store.Path("work")) // There is none before the first box.
	for _, entry := range entries {
		id := entry.Name()
		dir := s.host.Store.Path("work", id)
		if s.hasRecord(id) || s.host.Store.Locks.Held(id, store.Lifecycle) || !hasData(dir) {
			continue
		}
		s.add("files", dir, "of a box that is not on record", func(ctx context.Context) error {
			if s.hasRecord(id) {
				return nil
			}
			return s.host.Store.Remove(ctx, id)
		})
	}
}

// hasData is false for a folder with only lock files. A command makes one just before it adds a record, or just after that is removed.
func hasData(dir string) bool {
	entries, _ := os.ReadDir(dir) // A folder that has just been removed has no data.
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return filepath.Ext(entry.Name()) != ".lock" })
}

// halfWritten finds the temporary files that killed writers have left in the store.
func (s *orphanSearch) halfWritten(ctx context.Context) error {
	files, err := s.host.Store.HalfWritten(ctx)
	for _, file := range files {
		s.add("files", file, "half written", func(context.Context) error {
			return os.RemoveAll(file)
		})
	}
	return err
}
