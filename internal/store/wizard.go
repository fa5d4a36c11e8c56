package store

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/gofrs/flock"
)

// Wizard is how far a project's set-up wizard has come. It exists from the user's yes until the wizard has finished.
type Wizard struct {
	Version int    `json:"version"`
	Project string `json:"project"`
	// Box is the id of its box, once there is one.
	Box  string     `json:"box,omitempty"`
	Step WizardStep `json:"step,omitempty"`
	// Launch is a digest of the flags that the box was made with, and Checkout one of the files that it got.
	Launch   string `json:"launch,omitempty"`
	Checkout string `json:"checkout,omitempty"`
	// Replace is set if it is to replace an agentbox.yaml that exists.
	Replace bool `json:"replace,omitempty"`
	// OwnsAgent is set while the box's agent is one that the wizard has started.
	OwnsAgent bool `json:"ownsAgent,omitempty"`
	// Declined is set once the user has said no to it. Only `agentbox init` then resumes it.
	Declined bool `json:"declined,omitempty"`
}

// WizardStep is the last step that a wizard has reached. It is empty until the draft is in the box.
type WizardStep string

// The steps, in order.
const (
	WizardDrafted WizardStep = "drafted"
	WizardCopying WizardStep = "copying"
	WizardCopied  WizardStep = "copied"
)

// WizardStore holds the Wizard of one project.
type WizardStore struct {
	folder
	project string
}

// WizardOf returns the WizardStore of the project at root.
func (s AnswerStore) WizardOf(root string) WizardStore {
	return WizardStore{folder: s.folder, project: root}
}

func (s WizardStore) file(extension string) string {
	name := sha256.Sum256([]byte(s.project))
	return s.Path("wizards", fmt.Sprintf("%x.%s", name[:8], extension))
}

// Get reads the unfinished wizard, if there is one. A damaged record counts as one that has only begun.
func (s WizardStore) Get() (wizard Wizard, found bool, err error) {
	err = ReadFile(s.file("json"), &wizard)
	if errors.Is(err, fs.ErrNotExist) {
		return Wizard{}, false, nil
	} else if IsDamaged(err) {
		return Wizard{}, true, nil
	}
	return wizard, err == nil, err
}

// Put replaces the record. The caller holds the lock.
func (s WizardStore) Put(wizard Wizard) error {
	wizard.Version = formatVersion
	wizard.Project = s.project
	return WriteFile(s.file("json"), wizard)
}

// Remove deletes the record, if it exists. The caller holds the lock.
func (s WizardStore) Remove() error { return os.RemoveAll(s.file("json")) }

// ErrWizardRunning means that another process holds the lock of a project's wizard.
var ErrWizardRunning = errors.New("this project's set-up wizard is running in another terminal")

// Lock lets one process at a time run the wizard. It does not wait. The lock ends with the process.
func (s WizardStore) Lock() (unlock func(), err error) {
	if _, err := s.Dir("wizards"); err != nil {
		return nil, err
	}
	file := flock.New(s.file("lock"))
	if locked, err := file.TryLock(); err != nil {
		return nil, fmt.Errorf("lock %s: %w", file.Path(), err)
	} else if !locked {
		return nil, ErrWizardRunning
	}
	return func() { _ = file.Close() }, nil
}
