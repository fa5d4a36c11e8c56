package store

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"
)

// Answers are what the user has been asked about a project, so that they are asked once.
type Answers struct {
	Version int    `json:"version"`
	Project string `json:"project"`
	// WizardSeen is set once the wizard has been offered.
	WizardSeen bool `json:"wizardSeen,omitempty"`
	// EnvFiles are the ignored env files that every box gets.
	EnvFiles []string `json:"envFiles,omitempty"`
	// Carry is the digest of the list of files that was last shown, and CarryApproved the answer.
	Carry         string `json:"carry,omitempty"`
	CarryApproved bool   `json:"carryApproved,omitempty"`
	// Confirmed holds the settings of the repository's, as KEY=VALUE, that the user has agreed to.
	Confirmed []string `json:"confirmed,omitempty"`
}

func (s Store) answersFile(project string) string {
	name := sha256.Sum256([]byte(project))
	return s.Path("answers", fmt.Sprintf("%x.json", name[:8]))
}

// Answers reads what is remembered of a project, which may be nothing. With a *DamagedError,
// it returns no answers, and the next one replaces the file.
func (s Store) Answers(project string) (Answers, error) {
	answers := Answers{Project: project}
	err := readRecord(s.answersFile(project), &answers)
	if errors.Is(err, fs.ErrNotExist) {
		return answers, nil
	} else if IsDamaged(err) {
		return Answers{Project: project}, err
	}
	return answers, err
}

// Remember changes what is remembered of a project.
func (s Store) Remember(ctx context.Context, project string, change func(*Answers)) error {
	return s.locked(ctx, func() error {
		answers, err := s.Answers(project)
		if err != nil && !IsDamaged(err) {
			return err
		}
		change(&answers)
		answers.Version = formatVersion
		return writeRecord(s.answersFile(project), answers)
	})
}

// Checkpoint is a box's files, kept for new boxes of its project to start from.
type Checkpoint struct {
	Version int `json:"version"`
	// ID names the snapshot at its provider.
	ID      string    `json:"id"`
	Name    string    `json:"name"`
	Project string    `json:"project"`
	Created time.Time `json:"created"`
	// Ready is set once the snapshot is whole.
	Ready bool `json:"ready"`

	Provider string `json:"provider"`
	Place    string `json:"place,omitempty"`
	Image    string `json:"image,omitempty"`
	Engine   bool   `json:"engine,omitempty"`
	Size     string `json:"size,omitempty"`
	Location string `json:"location,omitempty"`
	// Box is the id of the box that it was taken from, and ByBox is set if that asked for it.
	Box   string `json:"box"`
	ByBox bool   `json:"byBox,omitempty"`
	// Known maps each repository's path to commits whose history it holds.
	Known map[string][]string `json:"known,omitempty"`
	// HistoryOnly is set if its packs hold no staged file. A new box drops those of any other, and is sent all its history.
	HistoryOnly bool `json:"historyOnly,omitempty"`
	// Intact is set if no tracked file changed while it was being taken.
	Intact bool `json:"intact,omitempty"`
}

func (s Store) checkpointFile(id string) string { return s.Path("checkpoints", id+".json") }

// Checkpoint reads one. A record that is not there is fs.ErrNotExist.
func (s Store) Checkpoint(id string) (checkpoint Checkpoint, err error) {
	err = readIdentified(s.checkpointFile(id), &checkpoint, &checkpoint.ID, ": `agentbox prune` then removes its snapshot")
	return checkpoint, err
}

// Checkpoints reads those of every project, oldest first. It leaves out those that UnreadableCheckpoints names.
func (s Store) Checkpoints() ([]Checkpoint, error) {
	ids, err := s.records("checkpoints")
	var checkpoints []Checkpoint
	for _, id := range ids {
		if checkpoint, err := s.Checkpoint(id); err == nil {
			checkpoints = append(checkpoints, checkpoint)
		}
	}
	slices.SortStableFunc(checkpoints, func(a, b Checkpoint) int { return a.Created.Compare(b.Created) })
	return checkpoints, err
}

// UnreadableCheckpoints names each checkpoint whose record cannot be read.
func (s Store) UnreadableCheckpoints() error {
	ids, failures := s.records("checkpoints")
	for _, id := range ids {
		if _, err := s.Checkpoint(id); !errors.Is(err, fs.ErrNotExist) {
			failures = errors.Join(failures, err)
		}
	}
	return failures
}

// PutCheckpoint records a checkpoint, unless admit finds fault with it beside the others of its project.
func (s Store) PutCheckpoint(ctx context.Context, checkpoint Checkpoint, admit func(others []Checkpoint) error) error {
	return s.locked(ctx, func() error {
		all, err := s.Checkpoints()
		if err != nil {
			return err
		}
		others := slices.DeleteFunc(all, func(c Checkpoint) bool { return c.Project != checkpoint.Project || c.ID == checkpoint.ID })
		if err := admit(others); err != nil {
			return err
		}
		checkpoint.Version = formatVersion
		return writeRecord(s.checkpointFile(checkpoint.ID), checkpoint)
	})
}

// RemoveCheckpoint forgets a checkpoint.
func (s Store) RemoveCheckpoint(id string) error { return os.RemoveAll(s.checkpointFile(id)) }
