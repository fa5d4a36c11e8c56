package terminal

import (
	"agentbox/internal/wait"
	"context"
	"slices"
	"sync"
	"time"
)

// retryDelay is the pause before a failed request for the questions is retried.
const retryDelay = 500 * time.Millisecond

// Question is something that a box may do only if the user agrees. Its texts must be safe to print.
type Question struct {
	ID      string
	Title   string
	Details []string
	Expires time.Time
}

// Questions lists and answers a box's questions.
type Questions interface {
	// Await returns the waiting questions, as soon as their ids differ from seen.
	Await(ctx context.Context, seen []string) ([]Question, error)
	// Answer takes a reason only with a no.
	Answer(ctx context.Context, id string, yes bool, reason string) error
}

// questionList caches the questions that are waiting.
type questionList struct {
	Questions

	mu      sync.Mutex
	current []Question
	arrived bool
}

// watch keeps the list up to date until ctx ends.
func (l *questionList) watch(ctx context.Context) {
	var seen []string
	for ctx.Err() == nil {
		questions, err := l.Await(ctx, seen)
		if err != nil {
			// The questions ended with the relay that held them. The user sees that as a lost link.
			questions = nil
		}
		l.mu.Lock()
		l.current = questions
		l.arrived = l.arrived || slices.ContainsFunc(questions, func(q Question) bool { return !slices.Contains(seen, q.ID) })
		l.mu.Unlock()
		seen = nil
		for _, q := range questions {
			seen = append(seen, q.ID)
		}
		if err != nil {
			_ = wait.Sleep(ctx, retryDelay) // The loop ends with ctx.
		}
	}
}

func (l *questionList) list() []Question {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.current)
}

// takeArrived reports whether a question has arrived since it was last called.
func (l *questionList) takeArrived() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	arrived := l.arrived
	l.arrived = false
	return arrived
}
