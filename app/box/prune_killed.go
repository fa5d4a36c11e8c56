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
func (pr Pruner) deadCheckpoints(listed []Orphan) (orphans []Orphan, err error) {
	checkpoints, err := pr.host.Store.Checkpoints()
	for i, checkpoint := range checkpoints {
		why := whyDead(checkpoint, checkpoints[i+1:])
		isListed := slices.ContainsFunc(listed, func(o Orphan) bool { return o.Kind == "snapshot" && o.Name == checkpoint.ID })
		if why == "" || isListed || pr.host.Store.Busy(checkpoint.Box, store.Lifecycle) {
			continue
		}
		orphans = append(orphans, Orphan{Kind: "checkpoint", Name: checkpoint.Name, Detail: why, Remove: func(ctx context.Context) error {
			// It may have been finished since it was read.
			now, err := pr.host.Store.Checkpoints()
			if err != nil || !slices.ContainsFunc(now, func(c store.Checkpoint) bool { return c.ID == checkpoint.ID && c.Ready == checkpoint.Ready }) {
				return err
			}
			return deleteCheckpoint(ctx, pr.host, checkpoint)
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
func (pr Pruner) strayFolders() (orphans []Orphan) {
	entries, _ := os.ReadDir(pr.host.Store.Path("work")) // There is none before the first box.
	for _, entry := range entries {
		id := entry.Name()
		if _, err := pr.host.Store.Get(id); !errors.Is(err, store.ErrNotFound) || pr.host.Store.Busy(id, store.Lifecycle) || !hasData(pr.host.Store.Path("work", id)) {
			continue
		}
		orphans = append(orphans, Orphan{Kind: "files", Name: pr.host.Store.Path("work", id), Detail: "of a box that is not on record", Remove: func(ctx context.Context) error {
			if _, err := pr.host.Store.Get(id); !errors.Is(err, store.ErrNotFound) {
				return nil
			}
			return pr.host.Store.Remove(ctx, id)
		}})
	}
	return orphans
}

// hasData is false for a folder of lock files, which a command makes just before a box's record, or just after it has gone.
func hasData(dir string) bool {
	entries, _ := os.ReadDir(dir) // One that has just gone has none.
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return filepath.Ext(entry.Name()) != ".lock" })
}

func (pr Pruner) halfWritten(ctx context.Context) (orphans []Orphan, err error) {
	files, err := pr.host.Store.HalfWritten(ctx)
	for _, file := range files {
		orphans = append(orphans, Orphan{Kind: "files", Name: file, Detail: "half written", Remove: func(context.Context) error { return os.RemoveAll(file) }})
	}
	return orphans, err
}
