package relay

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
)

// Questions returns those that wait for the user: of one box, or of all if id is empty.
func (c Client) Questions(ctx context.Context, id string) ([]Question, error) {
	questions := []Question{}
	if err := c.ask(ctx, false, "/v1/questions", watch{Box: id}, &questions); !errors.Is(err, ErrNotRunning) {
		return questions, err
	}
	return questions, nil
}

// AwaitQuestions returns a box's questions once they are other than those seen.
func (c Client) AwaitQuestions(ctx context.Context, id string, seen []Question) (questions []Question, err error) {
	w := watch{Box: id, Wait: true}
	for _, q := range seen {
		w.Seen = append(w.Seen, q.ID)
	}
	err = c.ask(ctx, false, "/v1/questions", w, &questions)
	return questions, err
}

type answer struct {
	ID  string `json:"id"`
	Yes bool   `json:"yes"`
}

// Answer settles a question.
func (c Client) Answer(ctx context.Context, id string, yes bool) error {
	if err := c.ask(ctx, false, "/v1/answer", answer{ID: id, Yes: yes}, nil); !errors.Is(err, ErrNotRunning) {
		return err
	}
	return noSuchQuestion(id)
}

func noSuchQuestion(id string) error {
	return fmt.Errorf("no question %q is waiting: it may have been answered, or have run out of time\n`agentbox approvals` lists those that are", id)
}

func (r *relay) questions(w http.ResponseWriter, request *http.Request) {
	var wanted watch
	if !readJSON(w, request, &wanted) {
		return
	}
	questions, err := r.approvals.list(request.Context(), wanted)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	_ = json.NewEncoder(w).Encode(questions)
}

func (r *relay) answer(w http.ResponseWriter, request *http.Request) {
	var a answer
	if readJSON(w, request, &a) && !r.approvals.settle(a.ID, a.Yes) {
		http.Error(w, noSuchQuestion(a.ID).Error(), http.StatusNotFound)
	}
}
