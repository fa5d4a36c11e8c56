package relay

import (
	"context"
	"errors"
)

// Questions returns the questions that wait for the user: those of one box, or of all boxes if id is empty.
func (c Client) Questions(ctx context.Context, id string) ([]Question, error) {
	questions := []Question{}
	err := c.postJSON(ctx, false, "/v1/questions", questionsRequest{Box: id}, &questions)
	return questions, ignoreNotRunning(err)
}

// AwaitQuestions waits until a box's questions differ from seen, and returns them.
func (c Client) AwaitQuestions(ctx context.Context, id string, seen []Question) (questions []Question, err error) {
	request := questionsRequest{Box: id, Wait: true}
	for _, q := range seen {
		request.Seen = append(request.Seen, q.ID)
	}
	err = c.postJSON(ctx, false, "/v1/questions", request, &questions)
	return questions, err
}

// Answer approves or denies a question.
func (c Client) Answer(ctx context.Context, id string, answer Answer) error {
	if err := c.postJSON(ctx, false, "/v1/answer", answerRequest{ID: id, Answer: answer}, nil); !errors.Is(err, ErrNotRunning) {
		return err
	}
	return noSuchQuestion(id)
}
