package cli

import (
	"context"
	"errors"
	"fmt"

	"agentbox/app"
	"agentbox/cmd/agentbox/terminal"
	"agentbox/internal/text"
	"agentbox/relay"
)

// boxQuestions gives an attached terminal the questions of one box.
type boxQuestions struct {
	approvals app.Approvals
	boxID     string
}

func (b boxQuestions) Await(ctx context.Context, seen []string) ([]terminal.Question, error) {
	known := make([]relay.Question, len(seen))
	for i, id := range seen {
		known[i].ID = id
	}
	waiting, err := b.approvals.AwaitQuestions(ctx, b.boxID, known)
	questions := make([]terminal.Question, len(waiting))
	for i, q := range waiting {
		title := fmt.Sprintf("Box %s wants to %s", q.Name, q.Title)
		questions[i] = terminal.Question{ID: q.ID, Title: title, Details: q.Details, Expires: q.Expires}
	}
	return questions, err
}

func (b boxQuestions) Answer(ctx context.Context, id string, yes bool, reason string) error {
	if err := b.approvals.Answer(ctx, id, relay.Answer{Yes: yes, Reason: reason}); err != nil {
		return errors.New(text.Block(err.Error()))
	}
	return nil
}
