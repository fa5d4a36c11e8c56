package cli

import (
	"context"
	"errors"
	"fmt"

	"agentbox/cmd/agentbox/terminal"
	"agentbox/internal/text"
	"agentbox/relay"
)

// boxQuestions gives an attached terminal the questions of one box.
type boxQuestions struct {
	relay relay.Client
	box   string
}

func (b boxQuestions) Await(ctx context.Context, seen []string) ([]terminal.Question, error) {
	known := make([]relay.Question, len(seen))
	for i, id := range seen {
		known[i].ID = id
	}
	waiting, err := b.relay.AwaitQuestions(ctx, b.box, known)
	questions := make([]terminal.Question, len(waiting))
	for i, q := range waiting {
		title := fmt.Sprintf("Box %s wants to %s", q.Name, q.Title)
		questions[i] = terminal.Question{ID: q.ID, Title: title, Details: q.Details, Expires: q.Expires}
	}
	return questions, err
}

func (b boxQuestions) Answer(ctx context.Context, id string, yes bool) error {
	if err := b.relay.Answer(ctx, id, yes); err != nil {
		return errors.New(text.Block(err.Error()))
	}
	return nil
}
