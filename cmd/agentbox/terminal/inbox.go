package terminal

import (
	"context"
	"slices"
	"sync"
	"time"
)

// retryWait is the pause before questions that could not be had are asked for again.
const retryWait = 500 * time.Millisecond

// Question is something that a box may do only if the user agrees. Its texts must be safe to print.
type Question struct {
	ID      string
	Title   string
	Details []string
	Expires time.Time
}

// Questions is the way to a box's questions.
type Questions interface {
	// Await returns those that wait, once their ids are other than seen.
	Await(ctx context.Context, seen []string) ([]Question, error)
	Answer(ctx context.Context, id string, yes bool) error
}

// inbox knows which questions are waiting.
type inbox struct {
	Questions

	mu      sync.Mutex
	waiting []Question
	arrived bool
}

// watch keeps the inbox current until ctx ends.
func (i *inbox) watch(ctx context.Context) {
	var seen []string
	for ctx.Err() == nil {
		questions, err := i.Await(ctx, seen)
		if err != nil {
			// Questions do not outlive what holds them, and the loss of the link tells the user of that.
			questions = nil
		}
		i.mu.Lock()
		i.waiting = questions
		i.arrived = i.arrived || slices.ContainsFunc(questions, func(q Question) bool { return !slices.Contains(seen, q.ID) })
		i.mu.Unlock()
		seen = nil
		for _, q := range questions {
			seen = append(seen, q.ID)
		}
		if err != nil {
			select {
			case <-time.After(retryWait):
			case <-ctx.Done():
			}
		}
	}
}

func (i *inbox) list() []Question {
	i.mu.Lock()
	defer i.mu.Unlock()
	return slices.Clone(i.waiting)
}

// takeNews reports whether a question has arrived since it was last called.
func (i *inbox) takeNews() bool {
	i.mu.Lock()
	defer i.mu.Unlock()
	arrived := i.arrived
	i.arrived = false
	return arrived
}
