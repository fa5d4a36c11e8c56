package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"agentbox/app/box"
	"agentbox/internal/store"
	"agentbox/internal/text"
	"agentbox/teleport/work"
)

// Work shows the changes that a box has made, and writes them to the user's checkout.
// Where it takes a reference, that may name a saved box too.
type Work struct{ host *box.Host }

// Review passes a box's changes to show: those that are not in the checkout, or all since the teleport.
// It starts the box if need be.
func (w Work) Review(ctx context.Context, reference string, sinceStart bool, show func(work.Review) error) error {
	result, err := w.host.Boxes().FindResult(ctx, workingDir(), reference, work.Live.Result)
	if err != nil {
		return err
	}
	return showReview(ctx, result, sinceStart, show)
}

// Changes is Review for the inbox, where viewing a box must not start a machine that costs money.
// It starts only a task's box, and only if its changes were not cached when it stopped.
func (w Work) Changes(ctx context.Context, b store.Box, show func(work.Review) error) error {
	if b.Task == nil && b.State != store.Running {
		return fmt.Errorf("box %s is %s: start it to see its changes", b.Name, b.State)
	}
	if b.State == store.Creating || b.State == store.Queued {
		return show(work.Review{State: work.Unseen})
	}
	result, err := w.host.Boxes().Review(ctx, b)
	if err != nil {
		return err
	}
	return showReview(ctx, result, false, show)
}

// showReview closes result.
func showReview(ctx context.Context, result *work.Result, sinceStart bool, show func(work.Review) error) error {
	defer result.Close()
	review, err := result.Review(ctx, sinceStart)
	if err != nil {
		return err
	}
	return show(review)
}

// maxDiff limits a diff that is held in memory for a screen or a model.
const maxDiff = 256 << 10

// Diff returns the start of Changes as text, and the state that identifies those changes in an Action.
func (w Work) Diff(ctx context.Context, b store.Box, stat bool) (diff, state string, err error) {
	err = w.Changes(ctx, b, func(review work.Review) (err error) {
		var cut bool
		state = review.State
		diff, cut, err = Head(maxDiff, func(out io.Writer) error { return review.Write(ctx, out, stat) })
		if cut {
			diff += fmt.Sprintf("… `agentbox diff %s` shows the rest.\n", b.Name)
		}
		return err
	})
	return diff, state, err
}

// Log lists a box's commits that are not merged, or all since the teleport. It starts no box.
func (w Work) Log(ctx context.Context, reference string, sinceStart bool) (store.Box, []work.Commit, error) {
	return w.host.Boxes().Log(ctx, workingDir(), reference, sinceStart)
}

// Head returns what write writes, up to limit bytes. At the limit it makes write fail, and keeps only whole lines.
func Head(limit int64, write func(io.Writer) error) (start string, cut bool, err error) {
	var kept strings.Builder
	limited := &text.LimitWriter{W: &kept, Left: limit, Err: errors.New("the output is too long")}
	err = write(limited)
	if limited.Exceeded {
		return kept.String()[:strings.LastIndexByte(kept.String(), '\n')+1], true, nil
	}
	return kept.String(), false, err
}
