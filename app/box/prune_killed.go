package box

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"agentbox/internal/store"
)

// deadCheckpoints are those on record that a killed command has left, apart from those whose snapshots are listed already.
func (h *Host) deadCheckpoints(listed []Orphan) (orphans []Orphan, err error) {
	checkpoints, err := h.Store.Checkpoints()
	for i, checkpoint := range checkpoints {
		why := whyDead(checkpoint, checkpoints[i+1:])
		isListed := slices.ContainsFunc(listed, func(o Orphan) bool { return o.Kind == "snapshot" && o.Name == checkpoint.ID })
		if why == "" || isListed || h.Store.Busy(checkpoint.Box, store.Lifecycle) {
			continue
		}
		orphans = append(orphans, Orphan{Kind: "checkpoint", Name: checkpoint.Name, Detail: why, Remove: func(ctx context.Context) error {
			// It may have been finished since it was read.
			now, err := h.Store.Checkpoints()
			if err != nil || !slices.ContainsFunc(now, func(c store.Checkpoint) bool { return c.ID == checkpoint.ID && c.Ready == checkpoint.Ready }) {
				return err
			}
			return h.deleteCheckpoint(ctx, checkpoint)
		}})
	}
	return orphans, err
}

// whyDead says why nothing can use a checkpoint, given those that were begun after it. It is empty if something can.
func whyDead(checkpoint store.Checkpoint, later []store.Checkpoint) string {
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

// strayFolders are the scratch folders of boxes whose records are gone.
func (h *Host) strayFolders() (orphans []Orphan) {
	entries, _ := os.ReadDir(h.Store.Path("work")) // There is none before the first box.
	for _, entry := range entries {
		id := entry.Name()
		if _, err := h.Store.Get(id); !errors.Is(err, store.ErrNotFound) || h.Store.Busy(id, store.Lifecycle) || !hasData(h.Store.Path("work", id)) {
			continue
		}
		orphans = append(orphans, Orphan{Kind: "files", Name: h.Store.Path("work", id), Detail: "of a box that is not on record", Remove: func(ctx context.Context) error {
			if _, err := h.Store.Get(id); !errors.Is(err, store.ErrNotFound) {
				return nil
			}
			return h.Store.Remove(ctx, id)
		}})
	}
	return orphans
}

// hasData is false for a folder of lock files, which a command makes just before a box's record, or just after it has gone.
func hasData(dir string) bool {
	entries, _ := os.ReadDir(dir) // One that has just gone has none.
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return filepath.Ext(entry.Name()) != ".lock" })
}

func (h *Host) halfWritten(ctx context.Context) (orphans []Orphan, err error) {
	files, err := h.Store.HalfWritten(ctx)
	for _, file := range files {
		orphans = append(orphans, Orphan{Kind: "files", Name: file, Detail: "half written", Remove: func(context.Context) error { return os.RemoveAll(file) }})
	}
	return orphans, err
}
