package fleet

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"agentbox/internal/box"
	"agentbox/internal/store"
	"agentbox/provider"
	"agentbox/teleport"
)

// maxDiff bounds a diff that is held for a screen or a model.
const maxDiff = 256 << 10

// snapshots wakes only a task's box, and that only if its changes are not known.
func (f Fleet) snapshots(ctx context.Context, b store.Box) ([]box.Snapshot, error) {
	if b.Task == nil && b.State != provider.Running {
		return nil, fmt.Errorf("box %s is %s: start it to see its changes", b.Name, b.State)
	} else if b.State == store.Creating {
		return nil, nil
	}
	return f.Review(ctx, b)
}

// Diff is the start of all that a box has changed.
func (f Fleet) Diff(ctx context.Context, b store.Box, stat bool) (string, error) {
	snapshots, err := f.snapshots(ctx, b)
	if err != nil {
		return "", err
	}
	diff, cut, err := Head(maxDiff, func(out io.Writer) error { return box.WriteDiff(ctx, snapshots, stat, out) })
	if cut {
		diff += fmt.Sprintf("… `agentbox diff %s` shows the rest.\n", b.Name)
	}
	return diff, err
}

// ChangedFiles lists the files of that diff.
func (f Fleet) ChangedFiles(ctx context.Context, b store.Box) (all []teleport.ChangedFile, err error) {
	snapshots, err := f.snapshots(ctx, b)
	for _, s := range snapshots {
		files, err := teleport.ChangedFiles(ctx, s.Repo, s.Commit)
		if err != nil {
			return nil, err
		}
		all = append(all, files...)
	}
	return all, err
}

// Head returns the whole lines among the first limit bytes that write gives, and then ends it.
func Head(limit int, write func(io.Writer) error) (start string, cut bool, err error) {
	h := head{limit: limit}
	if err = write(&h); h.cut {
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
	if h.cut = h.cut || n < len(p); h.cut {
		return n, errors.New("enough")
	}
	return n, nil
}
