package queue

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"agentbox/internal/store"
	"agentbox/provider"
	"agentbox/teleport/work"
)

// maxDiff bounds a diff that is held for a screen or a model.
const maxDiff = 256 << 10

// WithReview shows use what a box has to offer. It wakes only a task's box, and that only if its changes are not known.
func (f Queue) WithReview(ctx context.Context, b store.Box, use func(work.Review) error) error {
	if b.Task == nil && b.State != provider.Running {
		return fmt.Errorf("box %s is %s: start it to see its changes", b.Name, b.State)
	} else if b.State == store.Creating || b.State == store.Queued {
		return use(work.Review{State: work.Unseen})
	}
	result, err := f.Review(ctx, b)
	if err != nil {
		return err
	}
	defer result.Close()
	review, err := result.Review(ctx, false)
	if err != nil {
		return err
	}
	return use(review)
}

// Diff is the start of a box's review, and the state that it is of.
func (f Queue) Diff(ctx context.Context, b store.Box, stat bool) (diff, state string, err error) {
	err = f.WithReview(ctx, b, func(review work.Review) (err error) {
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

// Head returns the whole lines among the first limit bytes that write gives, and then ends it.
func Head(limit int, write func(io.Writer) error) (start string, cut bool, err error) {
	h := head{limit: limit}
	err = write(&h)
	if h.cut {
		return h.kept.String()[:strings.LastIndexByte(h.kept.String(), '\n')+1], true, nil
	}
	return h.kept.String(), false, err
}

type head struct {
	limit int
	kept  strings.Builder
	cut   bool
}

func (h *head) Write(p []byte) (int, error) {
	n, _ := h.kept.Write(p[:min(len(p), h.limit-h.kept.Len())])
	h.cut = h.cut || n < len(p)
	if h.cut {
		return n, errors.New("enough")
	}
	return n, nil
}
