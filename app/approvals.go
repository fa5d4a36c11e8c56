package app

import (
	"context"
	"time"

	"agentbox/app/box"
	"agentbox/relay"
)

// Approvals lists and answers what boxes are waiting for the user to allow. It never starts the relay.
type Approvals struct{ host *box.Host }

// Questions returns the waiting questions of a box, or of all boxes if boxID is empty.
func (a Approvals) Questions(ctx context.Context, boxID string) ([]relay.Question, error) {
	return a.host.Relay.Questions(ctx, boxID)
}

// AwaitQuestions is Questions, but first waits until they differ from those seen.
func (a Approvals) AwaitQuestions(ctx context.Context, boxID string, seen []relay.Question) ([]relay.Question, error) {
	return a.host.Relay.AwaitQuestions(ctx, boxID, seen)
}

// Answer approves or denies a question. If the answer is not valid, the question keeps waiting.
func (a Approvals) Answer(ctx context.Context, questionID string, answer relay.Answer) error {
	if err := answer.Check(); err != nil {
		return InputError{Err: err}
	}
	return a.host.Relay.Answer(ctx, questionID, answer)
}

const listingTimeout = 3 * time.Second

// forListing returns the waiting questions by the id of their box. A relay that does not answer must not hold up a
// listing, so it gives none then.
func (a Approvals) forListing(ctx context.Context) map[string][]relay.Question {
	ctx, cancel := context.WithTimeout(ctx, listingTimeout)
	defer cancel()
	questions, _ := a.Questions(ctx, "")
	byBox := map[string][]relay.Question{}
	for _, q := range questions {
		byBox[q.Box] = append(byBox[q.Box], q)
	}
	return byBox
}
