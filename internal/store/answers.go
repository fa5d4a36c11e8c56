package store

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"agentbox/internal/ondisk"
)

// Answers are what the user has been asked about a project, so that they are asked once.
type Answers struct {
	Version int    `json:"version"`
	Project string `json:"project"`
	// WizardSeen was set by earlier releases once they had offered the wizard, and with it asked about env files.
	WizardSeen bool `json:"wizardSeen,omitempty"`
	// WizardOffered is set once the wizard has been offered.
	WizardOffered bool `json:"wizardOffered,omitempty"`
	// EnvFiles are the ignored env files that every box gets.
	EnvFiles []string `json:"envFiles,omitempty"`
	// Carry is the digest of the list of files that was last shown, and CarryApproved the answer.
	Carry         string `json:"carry,omitempty"`
	CarryApproved bool   `json:"carryApproved,omitempty"`
	// Confirmed holds the repository's settings and filters that the user has approved, as KEY=VALUE.
	Confirmed []string `json:"confirmed,omitempty"`
}

// AnswerStore holds the Answers of each project.
type AnswerStore struct{ folder }

func (s AnswerStore) file(project string) string {
	name := sha256.Sum256([]byte(project))
	return s.Path("answers", fmt.Sprintf("%x.json", name[:8]))
}

// Get reads a project's answers, which may be none. With a *DamagedError,
// it returns no answers, and the next one replaces the file.
func (s AnswerStore) Get(project string) (Answers, error) {
	answers := Answers{Project: project}
	err := ReadFile(s.file(project), &answers)
	if errors.Is(err, fs.ErrNotExist) {
		return answers, nil
	} else if IsDamaged(err) {
		return Answers{Project: project}, err
	}
	return answers, err
}

// Update changes a project's answers.
func (s AnswerStore) Update(ctx context.Context, project string, change func(*Answers)) error {
	return s.locked(ctx, func() error {
		answers, err := s.Get(project)
		if err != nil && !IsDamaged(err) {
			return err
		}
		change(&answers)
		answers.Version = formatVersion
		return WriteFile(s.file(project), answers)
	})
}

// Move stores a project's answers under its new path, unless that has answers of its own.
func (s AnswerStore) Move(ctx context.Context, from, to string) error {
	return s.locked(ctx, func() error {
		if !ondisk.Exists(s.file(from)) || ondisk.Exists(s.file(to)) {
			return nil
		}
		answers, err := s.Get(from)
		if err != nil {
			return err
		}
		answers.Project = to
		if err := WriteFile(s.file(to), answers); err != nil {
			return err
		}
		return os.Remove(s.file(from))
	})
}

// Projects lists the projects that the user has been asked about. It skips what it cannot read.
func (s AnswerStore) Projects() []string {
	projects, _, _ := readAll(s.folder, "answers", func(id string) (string, error) {
		var answers Answers
		err := ReadFile(s.Path("answers", id+".json"), &answers)
		return answers.Project, err
	})
	return projects
}
