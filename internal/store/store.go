// Package store keeps the host's state: one JSON file for each box, replaced atomically under a lock.
package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
)

// ErrNotFound means that there is no box with the given id.
var ErrNotFound = errors.New("no such box")

// Store is one installation's state. Its methods are for the records of boxes, and its fields for everything else.
type Store struct {
	folder

	Locks       Locks
	Documents   Documents
	Accounts    AccountStore
	Audit       AuditLog
	Answers     AnswerStore
	Checkpoints CheckpointStore
	Saved       SavedStore
	Usage       UsageStore
}

// Open returns the store in $AGENTBOX_HOME, or else in ~/.agentbox. It touches nothing.
func Open() (Store, error) {
	home := os.Getenv("AGENTBOX_HOME")
	if home == "" {
		user, err := os.UserHomeDir()
		if err != nil {
			return Store{}, fmt.Errorf("find a folder for agentbox's state: %w; set AGENTBOX_HOME", err)
		}
		home = filepath.Join(user, ".agentbox")
	}
	home, err := filepath.Abs(home)
	return At(home), err
}

// At returns the store in the given folder.
func At(home string) Store {
	f := folder{home: home}
	return Store{
		folder:      f,
		Locks:       Locks{folder: f},
		Documents:   Documents{folder: f},
		Accounts:    AccountStore{folder: f},
		Audit:       AuditLog{folder: f},
		Answers:     AnswerStore{folder: f},
		Checkpoints: CheckpointStore{folder: f},
		Saved:       SavedStore{folder: f},
		Usage:       UsageStore{folder: f},
	}
}

// NewID returns a random id for a box or an installation.
func NewID() string {
	id := make([]byte, 6)
	_, _ = rand.Read(id) // It never fails.
	return hex.EncodeToString(id)
}

// Installation is the id that labels this store's resources at every provider.
func (s Store) Installation(ctx context.Context) (string, error) {
	path := s.Path("installation")
	id, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = s.locked(ctx, func() error {
			if id, err = os.ReadFile(path); !errors.Is(err, fs.ErrNotExist) {
				return err
			}
			id = []byte(NewID() + "\n")
			return renameio.WriteFile(path, id, 0o600)
		})
	}
	return strings.TrimSpace(string(id)), err
}

// Get reads one box.
func (s Store) Get(id string) (box Box, err error) {
	err = readIdentified(s.boxFile(id), &box, &box.ID, ": `agentbox prune` then saves the commits that had landed, and removes the machine")
	if errors.Is(err, fs.ErrNotExist) {
		err = ErrNotFound
	}
	return box, err
}

// List reads every box, oldest first. One unreadable file does not hide the others:
// they are returned together with the error.
func (s Store) List() ([]Box, error) {
	boxes, unreadable, err := readAll(s.folder, "state", s.Get)
	slices.SortFunc(boxes, func(a, b Box) int { return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.ID, b.ID)) })
	return boxes, errors.Join(err, unreadable)
}

// CheckFree refuses a name that is taken. Names that differ only in case count as one, as they do
// in host names and on some disks.
func (s Store) CheckFree(name string) error {
	// `ls` reports an unreadable record, which must not stop new boxes.
	boxes, _ := s.List()
	return checkNameFree(name, boxes)
}

func checkNameFree(name string, boxes []Box) error {
	for _, box := range boxes {
		if strings.EqualFold(box.Name, name) {
			return fmt.Errorf("there is already a box named %s, for %s\nChoose another name, or run `agentbox destroy %[1]s`", box.Name, box.Project)
		}
	}
	return nil
}

// Add records a new box, unless its name or its branch is taken.
func (s Store) Add(ctx context.Context, box Box) error {
	return s.locked(ctx, func() error {
		others, _ := s.List() // As in CheckFree.
		if err := cmp.Or(checkNameFree(box.Name, others), checkBranchesFree(box, others)); err != nil {
			return err
		}
		return s.write(box, nil)
	})
}

// Update changes anything in a box's record but its state, and returns the result.
func (s Store) Update(ctx context.Context, id string, change func(*Box)) (Box, error) {
	return s.rewrite(ctx, id, func(box Box) (Box, error) { return box, nil }, change)
}

// rewrite replaces a box's record under the lock, and keeps the keys that this program does not know.
// Only transition may change the box's state.
func (s Store) rewrite(ctx context.Context, id string, transition func(Box) (Box, error), changes ...func(*Box)) (box Box, err error) {
	err = s.locked(ctx, func() error {
		if box, err = s.Get(id); err != nil {
			return err
		}
		stored, err := os.ReadFile(s.boxFile(id))
		if err != nil {
			return err
		}
		if box, err = transition(box); err != nil {
			return err
		}
		state := box.State
		for _, change := range changes {
			change(&box)
		}
		if box.State != state {
			return fmt.Errorf("the state of box %s was changed without an event", box.Name)
		}
		return s.write(box, stored)
	})
	return box, err
}

// Remove deletes the record of a box, with its scratch folder and its locks.
func (s Store) Remove(ctx context.Context, id string) error {
	return s.locked(ctx, func() error {
		// A writer that was killed may have left a temporary file.
		temporary, err := fs.Glob(os.DirFS(s.Path("state")), "."+id+".json*")
		for _, name := range temporary {
			err = errors.Join(err, os.Remove(s.Path("state", name)))
		}
		return errors.Join(err, os.RemoveAll(s.boxFile(id)), os.RemoveAll(s.Path("work", id)))
	})
}

// write replaces a box's record. stored is the file's present content, or nil for a new box.
func (s Store) write(box Box, stored []byte) error {
	box.Version = formatVersion
	if box.Machine() != box.ID {
		box.Version = movedBoxVersion
	}
	record, err := encodeBox(box, stored)
	if err == nil {
		err = WriteFile(s.boxFile(box.ID), record)
	}
	if err != nil {
		return fmt.Errorf("record box %s: %w", box.Name, err)
	}
	return nil
}

// HalfWritten lists the temporary files that killed writers have left beside the records of boxes and checkpoints.
func (s Store) HalfWritten(ctx context.Context) (files []string, err error) {
	if _, err := os.Stat(s.Path()); err != nil {
		return nil, nil //nolint:nilerr // There is no store yet.
	}
	// A writer holds this lock for as long as it has such a file.
	err = s.locked(ctx, func() error {
		names, err := fs.Glob(os.DirFS(s.Path()), "*/.*.json[0-9]*")
		for _, name := range names {
			if folder := path.Dir(name); folder == "state" || folder == "checkpoints" {
				files = append(files, s.Path(name))
			}
		}
		return err
	})
	return files, err
}
