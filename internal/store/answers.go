package store

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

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
	// EnvFilesDeclined are those that the user was shown, and did not choose.
	EnvFilesDeclined []string `json:"envFilesDeclined,omitempty"`
	// EnvFilesListed is set once an answer has filled in both lists.
	EnvFilesListed bool `json:"envFilesListed,omitempty"`
	// Carry is the digest of the list of files that was last shown, and CarryApproved the answer.
	Carry         string `json:"carry,omitempty"`
	CarryApproved bool   `json:"carryApproved,omitempty"`
	// Confirmed holds the repository's settings and filters that the user has approved, as KEY=VALUE.
	Confirmed []string `json:"confirmed,omitempty"`
}

// EnvFilesAskedEarlier reports whether the only answer about env files is from an earlier release. That did not record
// the files that were declined, so they cannot be told from new ones.
func (a Answers) EnvFilesAskedEarlier() bool { return a.WizardSeen && !a.EnvFilesListed }

// HasEnvAnswer reports whether the user has chosen or declined an env file.
func (a Answers) HasEnvAnswer(name string) bool {
	return slices.Contains(a.EnvFiles, name) || slices.Contains(a.EnvFilesDeclined, name)
}

// ChooseEnvFiles records which of the listed env files the user has chosen. Answers about other files stay.
func (a *Answers) ChooseEnvFiles(listed, chosen []string) {
	isListed := func(name string) bool { return slices.Contains(listed, name) }
	a.EnvFiles = slices.DeleteFunc(slices.Clone(a.EnvFiles), isListed)
	a.EnvFilesDeclined = slices.DeleteFunc(slices.Clone(a.EnvFilesDeclined), isListed)
	a.EnvFilesListed = true
	for _, name := range listed {
		if slices.Contains(chosen, name) {
			a.EnvFiles = append(a.EnvFiles, name)
		} else {
			a.EnvFilesDeclined = append(a.EnvFilesDeclined, name)
		}
	}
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
