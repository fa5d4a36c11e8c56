// Package journal is the only code that changes the user's checkouts.
//
// A caller acquires the Lock, plans a Journal, and passes it to Lock.Write, which makes all of its changes or none.
// The journal is stored first, so that the next command can roll back a write that was killed, and undo can
// reverse one that finished.
package journal

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"agentbox/internal/ondisk"
	"agentbox/internal/store"
)

// Journal is one write to the user's checkouts. It starts as the plan, and is then the record for rollback and undo.
// Its folder in the store holds:
//
//	journal.json, and its summary.json
//	N/before/NAME   each file of checkout N that is replaced or removed
//	N/after/NAME    what replaces it, if that is text
//	N/objects.pack  the staged blobs and commits that git gc could otherwise delete
//	began-STEP      an empty file for each step that has begun
//	done            once all steps have finished
type Journal struct {
	Version int       `json:"version"`
	ID      string    `json:"id"`
	Command string    `json:"command"`
	Box     string    `json:"box"`
	Project string    `json:"project"`
	At      time.Time `json:"at"`
	// Undoes is the id of the write that this one reverses.
	Undoes    string       `json:"undoes,omitempty"`
	Checkouts []*Checkout  `json:"checkouts"`
	Notes     []NoteChange `json:"notes,omitempty"`

	dir string
}

// A journal is in writingFolder while its write runs, and then moves to undoFolder. It moves to recoveredFolder if a
// rollback could not restore every file, so that the user can get them from there.
const (
	writingFolder   = "writing"
	undoFolder      = "undo"
	recoveredFolder = "recovered"
)

// maxNamed is how many files a message names.
const maxNamed = 10

// New returns an empty plan for a command on a box.
func New(command string, box store.Box) *Journal {
	return &Journal{Version: store.DocumentVersion, Command: command, Box: box.Name, Project: box.Project}
}

func readJournal(dir string) (*Journal, error) {
	j := &Journal{dir: dir}
	if err := store.ReadFile(filepath.Join(dir, "journal.json"), j); err != nil {
		return nil, err
	}
	j.attach()
	return j, nil
}

func (j *Journal) save() error { return store.WriteFile(filepath.Join(j.dir, "journal.json"), j) }

// attach gives each checkout the journal's id and its folder for backups.
func (j *Journal) attach() {
	for i, k := range j.Checkouts {
		k.id = j.ID
		k.backupDir = filepath.Join(j.dir, fmt.Sprint(i))
	}
}

// step is a part of a write that changes the checkouts.
type step string

const (
	lockStep   step = "lock"
	removeStep step = "remove"
	placeStep  step = "place"
	indexStep  step = "index"
	refsStep   step = "refs"
)

func (j *Journal) stepFile(s step) string { return filepath.Join(j.dir, "began-"+string(s)) }
func (j *Journal) begin(s step) error     { return os.WriteFile(j.stepFile(s), nil, 0o600) }
func (j *Journal) began(s step) bool      { return ondisk.Exists(j.stepFile(s)) }

// markDone commits the write. It uses a rename, which works on a full disk.
func (j *Journal) markDone() error {
	return os.Rename(j.stepFile(lockStep), filepath.Join(j.dir, "done"))
}
func (j *Journal) done() bool { return ondisk.Exists(filepath.Join(j.dir, "done")) }
