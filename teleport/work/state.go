package work

import (
	"context"
	"crypto/sha256"
	"fmt"

	"agentbox/internal/git"
)

// State returns a hash of the box's HEAD and of its files, except ignored ones.
func (res *Result) State(ctx context.Context) (string, error) {
	fingerprint, err := res.Fingerprint(ctx)
	state := sha256.New()
	fmt.Fprint(state, fingerprint)
	for _, r := range res.Repos {
		fmt.Fprint(state, r.Head, r.Merging)
	}
	return fmt.Sprintf("%x", state.Sum(nil)[:16]), err
}

// Fingerprint identifies the content of the box's files, committed or not.
func (res *Result) Fingerprint(ctx context.Context) (fingerprint string, err error) {
	for _, r := range res.Repos {
		tree, err := git.Resolve(ctx, r.git, r.Work+"^{tree}")
		if err != nil {
			return "", err
		}
		fingerprint += r.Path + tree
	}
	return fingerprint, nil
}

// Unseen is the state to pass for a box whose changes the user has not been shown.
const Unseen = "unseen"

// StaleStateError means that the box is not in the state that the user saw.
type StaleStateError struct {
	// State is the box's current state.
	State string

	unseen bool
}

func (e *StaleStateError) Error() string {
	if e.unseen {
		return "its changes had not been shown yet, so nothing was done: look at them first"
	}
	return "it has changed since you looked, so nothing was done: look at its changes again"
}

// CheckState fails with a *StaleStateError unless state is empty, or is this Result's.
func (res *Result) CheckState(ctx context.Context, state string) error {
	if state == "" {
		return nil
	}
	current, err := res.State(ctx)
	if err == nil && current != state {
		return &StaleStateError{State: current, unseen: state == Unseen}
	}
	return err
}
