package store

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"
)

// Checkpoint is a box's files, kept for new boxes of its project to start from.
type Checkpoint struct {
	Version int `json:"version"`
	// ID names the snapshot at its provider.
	ID      string    `json:"id"`
	Name    string    `json:"name"`
	Project string    `json:"project"`
	Created time.Time `json:"created"`
	// Ready is set once the snapshot is complete.
	Ready bool `json:"ready"`

	Provider string `json:"provider"`
	Place    string `json:"place,omitempty"`
	Image    string `json:"image,omitempty"`
	Engine   bool   `json:"engine,omitempty"`
	Size     string `json:"size,omitempty"`
	Location string `json:"location,omitempty"`
	// Box is the id of the box that it was taken from, and ByBox is set if that box requested it.
	Box   string `json:"box"`
	ByBox bool   `json:"byBox,omitempty"`
	// Known maps each repository's path to commits whose history it holds.
	Known map[string][]string `json:"known,omitempty"`
	// HistoryOnly is set if its packs hold no staged file. A new box drops those of any other, and is sent all its history.
	HistoryOnly bool `json:"historyOnly,omitempty"`
	// Intact is set if no tracked file changed while it was being taken.
	Intact bool `json:"intact,omitempty"`
}

// CheckpointStore holds the records of checkpoints.
type CheckpointStore struct{ folder }

func (s CheckpointStore) file(id string) string { return s.Path("checkpoints", id+".json") }

// Get reads one checkpoint. A record that is not there is fs.ErrNotExist.
func (s CheckpointStore) Get(id string) (checkpoint Checkpoint, err error) {
	err = readIdentified(s.file(id), &checkpoint, &checkpoint.ID, ": `agentbox prune` then removes its snapshot")
	return checkpoint, err
}

// List reads the checkpoints of every project, oldest first. It leaves out those that Unreadable names.
func (s CheckpointStore) List() ([]Checkpoint, error) {
	checkpoints, _, err := readAll(s.folder, "checkpoints", s.Get)
	slices.SortStableFunc(checkpoints, func(a, b Checkpoint) int { return a.Created.Compare(b.Created) })
	return checkpoints, err
}

// Unreadable names each checkpoint whose record cannot be read.
func (s CheckpointStore) Unreadable() error {
	_, unreadable, err := readAll(s.folder, "checkpoints", s.Get)
	return errors.Join(err, unreadable)
}

// Put records a checkpoint, unless validate returns an error. validate gets the project's other checkpoints.
func (s CheckpointStore) Put(ctx context.Context, checkpoint Checkpoint, validate func(others []Checkpoint) error) error {
	return s.locked(ctx, func() error {
		all, err := s.List()
		if err != nil {
			return err
		}
		others := slices.DeleteFunc(all, func(c Checkpoint) bool { return c.Project != checkpoint.Project || c.ID == checkpoint.ID })
		if err := validate(others); err != nil {
			return err
		}
		checkpoint.Version = formatVersion
		return WriteFile(s.file(checkpoint.ID), checkpoint)
	})
}

// Remove deletes the record of a checkpoint.
func (s CheckpointStore) Remove(id string) error { return os.RemoveAll(s.file(id)) }

// Move gives the wanted checkpoints of a project its new path.
func (s CheckpointStore) Move(ctx context.Context, from, to string, wanted func(Checkpoint) bool) error {
	return s.locked(ctx, func() error {
		checkpoints, err := s.List()
		if err != nil {
			return err
		}
		for _, checkpoint := range checkpoints {
			if checkpoint.Project != from || !wanted(checkpoint) {
				continue
			}
			checkpoint.Project = to
			if err := WriteFile(s.file(checkpoint.ID), checkpoint); err != nil {
				return err
			}
		}
		return nil
	})
}
