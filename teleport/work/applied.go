package work

import (
	"context"
	"encoding/json"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"agentbox/internal/git"
	"agentbox/internal/ondisk"
	"agentbox/internal/store"
	"agentbox/internal/text"
	"agentbox/teleport/work/edit"
	"agentbox/teleport/work/journal"
)

// appliedFile is a version of a file that apply or download has written. The next apply writes only what changed after
// it.
type appliedFile struct {
	Name text.Exact `json:"name"`
	// From is the version that the agent's change started from.
	From git.Version `json:"from"`
	Box  git.Version `json:"box"`
}

type appliedRecord struct {
	Version int           `json:"version"`
	Files   []appliedFile `json:"files"`
}

func (r *Repo) appliedListFile() string { return filepath.Join(r.dir, "applied.json") }

func (r *Repo) readApplied(ctx context.Context) (map[string]appliedFile, error) {
	var list appliedRecord
	err := store.ReadFile(r.appliedListFile(), &list)
	if ondisk.IsAbsent(err) {
		list.Files, err = r.readSyncedRef(ctx)
	}
	applied := map[string]appliedFile{}
	for _, file := range list.Files {
		applied[string(file.Name)] = file
	}
	return applied, err
}

// readSyncedRef reads the applied versions as the first release stored them: a commit of the teleported files with
// those versions.
func (r *Repo) readSyncedRef(ctx context.Context) (applied []appliedFile, err error) {
	synced, err := git.Resolve(ctx, r.git, r.Refs+"/synced")
	if err != nil || synced == "" {
		return nil, err
	}
	deltas, err := git.DiffTrees(ctx, r.git, r.Base, synced)
	for _, delta := range deltas {
		applied = append(applied, appliedFile{Name: text.Exact(delta.Name), From: delta.From, Box: delta.To})
	}
	return applied, err
}

// recordApplied returns the change to applied.json for these files. It also caches their blobs, which are the base of
// each file's next merge.
func (r *Repo) recordApplied(ctx context.Context, written []appliedFile) (note journal.NoteChange, err error) {
	applied, err := r.readApplied(ctx)
	if err != nil {
		return note, err
	}
	var blobs []string
	for _, file := range written {
		applied[string(file.Name)] = file
		if file.Box == file.From {
			delete(applied, string(file.Name))
		} else if file.Box.Regular() {
			blobs = append(blobs, file.Box.ID)
		}
	}
	list := appliedRecord{Version: store.DocumentVersion}
	for _, name := range slices.Sorted(maps.Keys(applied)) {
		list.Files = append(list.Files, applied[name])
	}
	note.File = r.appliedListFile()
	if note.After, err = json.Marshal(list); err != nil {
		return note, err
	}
	if note.Before, err = ondisk.ReadOptional(note.File); err != nil {
		return note, err
	}
	return note, r.cacheBlobs(ctx, blobs)
}

func (r *Repo) cacheBlobs(ctx context.Context, ids []string) error {
	blobs, err := git.LookupObjects(ctx, r.git, ids...)
	if err != nil {
		return err
	}
	var mergeable []string
	for _, blob := range blobs {
		if blob.Size <= edit.MaxText {
			mergeable = append(mergeable, blob.ID)
		}
	}
	packs := filepath.Join(r.appliedDir(), "pack")
	if err := os.MkdirAll(packs, 0o700); err != nil || len(mergeable) == 0 {
		return err
	}
	return git.PackObjects(ctx, r.git, false, mergeable, io.Discard, filepath.Join(packs, "pack"))
}

// appliedVersions caches readApplied. A blob that was too large to cache is treated as binary.
func (c *comparison) appliedVersions() map[string]appliedFile {
	if c.applied != nil {
		return c.applied
	}
	applied, err := c.repo.readApplied(c.ctx)
	c.Fail(err)
	c.applied = applied
	var ids []string
	for _, file := range applied {
		if file.Box.Regular() {
			ids = append(ids, file.Box.ID)
		}
	}
	blobs, err := git.LookupObjects(c.ctx, c.repo.git, ids...)
	c.Fail(err)
	for i, blob := range blobs {
		c.Missing[ids[i]] = blob.ID == ""
	}
	return applied
}

// hasSomeOf reports whether a version on the host still has any part of an applied change.
func (c *comparison) hasSomeOf(file appliedFile, v git.Version) bool {
	if v == file.Box || v == file.From {
		return v == file.Box
	}
	onHost := c.Edit(file.From, file.Box).In(v)
	return onHost.Any(func(part int) bool { return onHost.Parts[part] != edit.Absent })
}
