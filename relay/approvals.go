package relay

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"agentbox/internal/store"
)

// What one box may ask of the user.
const (
	maxWaiting         = 3
	maxQuestions       = 10
	maxQuestionsWindow = 5 * time.Minute
)

// Question is something that a box may do only if the user agrees. Its texts are safe to print.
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

// approvals holds the questions that wait for an answer. Only the relay's socket leads here,
// and no box can reach that.
type approvals struct {
	mu      sync.Mutex
	waiting []Question
	answers map[string]chan bool
	// recent holds when each box's last questions were asked.
	recent map[string][]time.Time
	// changed is closed, and replaced, whenever waiting changes.
	changed chan struct{}
}

func newApprovals() *approvals {
	return &approvals{answers: map[string]chan bool{}, recent: map[string][]time.Time{}, changed: make(chan struct{})}
}

// post makes a question wait, unless its box has asked too much.
func (a *approvals) post(q Question) (<-chan bool, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.recent[q.Box] = slices.DeleteFunc(a.recent[q.Box], func(t time.Time) bool { return q.Asked.Sub(t) > maxQuestionsWindow })
	if len(a.recent[q.Box]) >= maxQuestions {
		return nil, fmt.Errorf("a box may ask the user %d times in %.0f minutes", maxQuestions, maxQuestionsWindow.Minutes())
	}
	if len(a.of(q.Box)) >= maxWaiting {
		return nil, fmt.Errorf("%d questions of this box are waiting for the user already", maxWaiting)
	}
	answer := make(chan bool, 1)
	a.waiting, a.answers[q.ID], a.recent[q.Box] = append(a.waiting, q), answer, append(a.recent[q.Box], q.Asked)
	a.announce()
	return answer, nil
}

// settle gives a question its one answer, and reports whether it was still waiting.
func (a *approvals) settle(id string, yes bool) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	answer := a.answers[id]
	if answer == nil {
		return false
	}
	answer <- yes
	delete(a.answers, id)
	a.waiting = slices.DeleteFunc(a.waiting, func(q Question) bool { return q.ID == id })
	a.announce()
	return true
}

func (a *approvals) forget(box string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.recent, box)
}

func (a *approvals) announce() {
	close(a.changed)
	a.changed = make(chan struct{})
}

func (a *approvals) of(box string) []Question {
	return slices.DeleteFunc(append([]Question{}, a.waiting...), func(q Question) bool { return box != "" && q.Box != box })
}

// watch is a request for the waiting questions of a box, or of all.
type watch struct {
	Box string `json:"box,omitempty"`
	// With Wait set, the answer comes once their ids are other than Seen.
	Wait bool     `json:"wait,omitempty"`
	Seen []string `json:"seen,omitempty"`
}

func (a *approvals) list(ctx context.Context, w watch) ([]Question, error) {
	for {
		a.mu.Lock()
		questions := a.of(w.Box)
		changed := a.changed
		a.mu.Unlock()
		if !w.Wait || !slices.EqualFunc(questions, w.Seen, func(q Question, id string) bool { return q.ID == id }) {
			return questions, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

var errDenied = errors.New("the user said no")

// ask waits for the user's answer. Anything but a yes in time is an error that says why.
// It calls posted once the question can be answered.
func (a *approvals) ask(ctx context.Context, q Question, patience time.Duration, posted func(Question)) error {
	q.ID = store.NewID()[:6]
	q.Asked = time.Now()
	q.Expires = q.Asked.Add(patience)
	answer, err := a.post(q)
	if err != nil {
		return err
	}
	defer a.settle(q.ID, false)
	posted(q)
	select {
	case yes := <-answer:
		if !yes {
			return errDenied
		}
		return nil
	case <-time.After(patience):
		return fmt.Errorf("the user did not answer within %s", patience)
	case <-ctx.Done():
		return errors.New("the box stopped waiting")
	}
}
