package store

import (
	"context"
	"os"

	"agentbox/internal/ondisk"
)

// MoveAnswers files a project's answers under its new path, unless that has answers of its own.
func (s Store) MoveAnswers(ctx context.Context, from, to string) error {
	return s.locked(ctx, func() error {
		if !ondisk.Exists(s.answersFile(from)) || ondisk.Exists(s.answersFile(to)) {
			return nil
		}
		answers, err := s.Answers(from)
		if err != nil {
			return err
		}
		answers.Project = to
		if err := writeRecord(s.answersFile(to), answers); err != nil {
			return err
		}
		return os.Remove(s.answersFile(from))
	})
}

// MoveCheckpoints files those of a project's checkpoints that are wanted under its new path.
func (s Store) MoveCheckpoints(ctx context.Context, from, to string, wanted func(Checkpoint) bool) error {
	return s.locked(ctx, func() error {
		checkpoints, err := s.Checkpoints()
		if err != nil {
			return err
		}
		for _, checkpoint := range checkpoints {
			if checkpoint.Project != from || !wanted(checkpoint) {
				continue
			}
			checkpoint.Project = to
			if err := writeRecord(s.checkpointFile(checkpoint.ID), checkpoint); err != nil {
				return err
			}
		}
		return nil
	})
}
