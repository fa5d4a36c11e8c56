package docker

import (
	"archive/tar"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"

	"github.com/docker/docker/api/types/container"
)

const (
	// changesFile, in a snapshot, tells how it differs from its base image.
	changesFile    = "/.agentbox-changes"
	maxChangesFile = 1 << 30
	// diffAttempts allows for an engine that trips over a file which vanishes while it compares.
	diffAttempts = 3
)

// pathSet holds clean, absolute paths.
type pathSet map[string]bool

// covers reports whether the path is in the set, or below one that is.
func (s pathSet) covers(name string) bool {
	for ; !s[name]; name = path.Dir(name) {
		if name == path.Dir(name) {
			return false
		}
	}
	return true
}

// changes are how a container's files differ from its base image's.
// The paths have been through the engine's JSON, so compare them with asReported.
type changes struct {
	// Written has true for what the base image lacks, and false for what it has otherwise.
	// The folders above any change are in it too.
	Written map[string]bool `json:"written"`
	// Removed is gone from the base image. A path that is also written was made anew.
	Removed pathSet `json:"removed"`
}

// asReported replaces each byte that is not UTF-8, as JSON does.
func asReported(name string) string { return string([]rune(name)) }

// changesOf includes those that a box inherited from a snapshot. So every snapshot is one layer on
// the base image, holds nothing that only an earlier one should, and can be deleted on its own.
func (e *engine) changesOf(ctx context.Context, box container.InspectResponse, snapshot string) (changes, error) {
	c := changes{Written: map[string]bool{}, Removed: pathSet{}}
	if box.Config.Labels[labelSnapshot] != "" {
		// The box may have changed its own copy of the file.
		err := e.withScratch(ctx, snapshot, box.Image, func(scratch string) error { return e.readChanges(ctx, scratch, &c) })
		if err != nil {
			return c, fmt.Errorf("read the snapshot that the box started from: %w", err)
		}
	}
	diff, err := e.api.ContainerDiff(ctx, box.ID)
	for attempt := 1; err != nil && attempt < diffAttempts; attempt++ {
		diff, err = e.api.ContainerDiff(ctx, box.ID)
	}
	c.add(diff)
	return c, e.failed("list the box's changed files", err)
}

func (e *engine) readChanges(ctx context.Context, scratch string, c *changes) error {
	content, _, err := e.api.CopyFromContainer(ctx, scratch, changesFile)
	if err != nil {
		return err
	}
	files := tar.NewReader(content)
	if _, err = files.Next(); err == nil {
		err = json.NewDecoder(io.LimitReader(files, maxChangesFile)).Decode(c)
	}
	return errors.Join(err, content.Close())
}

// add applies later changes on top.
func (c changes) add(diff []container.FilesystemChange) {
	gone := pathSet{}
	for _, change := range diff {
		added, known := c.Written[change.Path]
		if change.Kind == container.ChangeDelete {
			gone[change.Path] = true
			if !added && change.Path != changesFile {
				c.Removed[change.Path] = true
			}
		} else if !known {
			c.Written[change.Path] = change.Kind == container.ChangeAdd
		}
	}
	maps.DeleteFunc(c.Written, func(name string, _ bool) bool { return gone.covers(name) })
}

// forget leaves what is omitted as the base image has it.
func (c changes) forget(omitted pathSet) {
	reported := make(pathSet, len(omitted))
	for name := range omitted {
		reported[asReported(name)] = true
	}
	maps.DeleteFunc(c.Written, func(name string, _ bool) bool { return reported.covers(name) })
}
