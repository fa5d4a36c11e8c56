package relay

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"agentbox/internal/store"
)

// Limits on the questions of one box.
const (
	maxWaiting         = 3
	maxQuestions       = 10
	maxQuestionsWindow = 5 * time.Minute
)

// Question asks the user to approve an action of a box. Its texts are safe to print.
type Question struct {
	ID string `json:"id"`
	// Box is the id of the box that asks, and Name its name.
	Box  string `json:"box"`
	Name string `json:"name"`
	// Kind is push, read, gh or filter.
	Kind    string    `json:"kind"`
	Title   string    `json:"title"`
	Details []string  `json:"details"`
	Asked   time.Time `json:"asked"`
	Expires time.Time `json:"expires"`
}

// approvals holds the questions that wait for an answer. Answers come only through the relay's socket,
// which no box can reach.
type approvals struct {
	mu      sync.Mutex
	waiting []Question
	answers map[string]chan error
	// recent holds when each box's last questions were asked.
	recent map[string][]time.Time
	// changed is closed, and replaced, whenever waiting changes.
	changed chan struct{}
}

func newApprovals() *approvals {
	return &approvals{answers: map[string]chan error{}, recent: map[string][]time.Time{}, changed: make(chan struct{})}
}

// add adds a question and returns the channel for its result, which is nil for a yes. It fails if the box is over a limit.
func (a *approvals) add(q Question) (<-chan error, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.recent[q.Box] = slices.DeleteFunc(a.recent[q.Box], func(t time.Time) bool { return q.Asked.Sub(t) > maxQuestionsWindow })
	if len(a.recent[q.Box]) >= maxQuestions {
		return nil, fmt.Errorf("a box may ask the user %d times in %.0f minutes", maxQuestions, maxQuestionsWindow.Minutes())
	}
	if len(a.waitingFor(q.Box)) >= maxWaiting {
		return nil, fmt.Errorf("%d questions of this box are waiting for the user already", maxWaiting)
	}
	answer := make(chan error, 1)
	a.waiting = append(a.waiting, q)
	a.answers[q.ID] = answer
	a.recent[q.Box] = append(a.recent[q.Box], q.Asked)
	a.wakeListeners()
	return answer, nil
}

// resolve gives a question its result and removes it. It returns false if the question is not waiting.
func (a *approvals) resolve(id string, result error) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	answer := a.answers[id]
	if answer == nil {
		return false
	}
	answer <- result
	delete(a.answers, id)
	a.waiting = slices.DeleteFunc(a.waiting, func(q Question) bool { return q.ID == id })
	a.wakeListeners()
	return true
}

// forget withdraws the questions of a box that has been destroyed. A question about a filter outlives its link.
func (a *approvals) forget(box string) {
	a.mu.Lock()
	delete(a.recent, box)
	waiting := a.waitingFor(box)
	a.mu.Unlock()
	for _, q := range waiting {
		a.resolve(q.ID, errors.New("the box was destroyed"))
	}
}

func (a *approvals) wakeListeners() {
	close(a.changed)
	a.changed = make(chan struct{})
}

// waitingFor returns the waiting questions of a box, or of all boxes if box is empty. The caller holds the lock.
func (a *approvals) waitingFor(box string) []Question {
	return slices.DeleteFunc(append([]Question{}, a.waiting...), func(q Question) bool { return box != "" && q.Box != box })
}

// questionsRequest asks for the waiting questions of a box, or of all boxes.
type questionsRequest struct {
	Box string `json:"box,omitempty"`
	// With Wait set, the relay answers only once the questions' ids differ from Seen.
	Wait bool     `json:"wait,omitempty"`
	Seen []string `json:"seen,omitempty"`
}

func (a *approvals) list(ctx context.Context, request questionsRequest) ([]Question, error) {
	for {
		a.mu.Lock()
		questions := a.waitingFor(request.Box)
		changed := a.changed
		a.mu.Unlock()
		if !request.Wait || !slices.EqualFunc(questions, request.Seen, func(q Question, id string) bool { return q.ID == id }) {
			return questions, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// ask waits for the user's answer, and returns nil only for a yes within the timeout.
// It calls added as soon as the user can answer.
func (a *approvals) ask(ctx context.Context, q Question, timeout time.Duration, added func(Question)) error {
	q.ID = store.NewID()[:6]
	q.Asked = time.Now()
	q.Expires = q.Asked.Add(timeout)
	answer, err := a.add(q)
	if err != nil {
		return err
	}
	added(q)
	select {
	case result := <-answer:
		return result
	case <-time.After(timeout):
		a.resolve(q.ID, fmt.Errorf("the user did not answer within %s", timeout))
	case <-ctx.Done():
		a.resolve(q.ID, errors.New("the box stopped waiting"))
	}
	// An answer that came first counts, since the user has been told that it did.
	return <-answer
}

func (a *approvals) serveQuestions(w http.ResponseWriter, request *http.Request, wanted questionsRequest) {
	questions, err := a.list(request.Context(), wanted)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	_ = json.NewEncoder(w).Encode(questions)
}

type answerRequest struct {
	ID string `json:"id"`
	Answer
}

func (a *approvals) serveAnswer(w http.ResponseWriter, _ *http.Request, answer answerRequest) {
	if !a.resolve(answer.ID, answer.Err()) {
		http.Error(w, noSuchQuestion(answer.ID).Error(), http.StatusNotFound)
	}
}

func noSuchQuestion(id string) error {
	return fmt.Errorf("no question %q is waiting: it may have been answered or have timed out\n"+
		"`agentbox approvals` lists the waiting ones with their IDs", id)
}
