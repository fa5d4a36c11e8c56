package filter

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"agentbox/internal/git"
	"agentbox/internal/ondisk"
	"agentbox/internal/store"
	"agentbox/internal/text"
	"agentbox/relay"
	"agentbox/schema"
)

// questions holds the questions about filters that wait for the user, by their approvalKey.
type questions struct {
	mu      sync.Mutex
	waiting map[string]*question
}

// question is one waiting question. err is set when answered is closed.
type question struct {
	answered chan struct{}
	err      error
}

// checkApproval lets a filter run scripts from the checkout only if the user has approved their current content, because
// a merge may have brought in a box's version. A box that is being created needs no approval: the `git status` of its
// create has already run the same scripts.
func (h *Handler) checkApproval(ctx context.Context, j *job) error {
	files := git.FilesRunBy(j.git, j.filter, j.box.Project)
	if len(files) == 0 || j.box.State == store.Creating {
		return nil
	}
	key, err := approvalKey(j, files)
	if err != nil {
		return err
	}
	q, err := h.askOnce(j, files, key)
	if q == nil || err != nil {
		return err
	}
	need := fmt.Sprintf("the git filter %s runs %s on the host, which needs the user's approval", j.Filter, text.Some(j.relativeNames(files), 3))
	if !j.Wait {
		return fmt.Errorf("%s\nSee `agentbox approvals`, and then try again", need)
	}
	fmt.Fprintf(j.messages, "agentbox: %s. Waiting for an answer in `agentbox approvals` there.\n", need)
	select {
	case <-q.answered:
	case <-ctx.Done():
		return ctx.Err()
	}
	if q.err != nil {
		return fmt.Errorf("%s, and %w", need, q.err)
	}
	// The files may have changed while the question was waiting.
	return h.checkApproval(ctx, j)
}

// approvalKey identifies a filter with its current commands and the content of its scripts. An approval stores this key.
func approvalKey(j *job, files []string) (string, error) {
	digest := sha256.New()
	fmt.Fprintf(digest, "%q %q\n", j.Repo, j.filter.Commands())
	for i, name := range j.relativeNames(files) {
		size, err := ondisk.CopyTo(digest, files[i])
		if err != nil {
			return "", err
		}
		fmt.Fprintf(digest, "%q %d\n", name, size)
	}
	return fmt.Sprintf("filter.%s=%x", j.Filter, digest.Sum(nil)), nil
}

func (j *job) relativeNames(files []string) []string {
	names := make([]string, len(files))
	for i, file := range files {
		names[i] = strings.TrimPrefix(file, j.box.Project+"/")
	}
	return names
}

// askOnce returns the waiting question for key, and asks it if there is none. It returns nil if no approval is needed.
// The question outlives the request, so that a git command which does not wait can be run again after the answer.
func (h *Handler) askOnce(j *job, files []string, key string) (*question, error) {
	h.questions.mu.Lock()
	defer h.questions.mu.Unlock()
	answers, err := h.box.Store.Answers.Get(j.box.Project)
	if err != nil && !store.IsDamaged(err) {
		return nil, err
	}
	if slices.Contains(answers.Confirmed, key) || h.approvesAll(j.box) {
		return nil, nil
	} else if q := h.questions.waiting[key]; q != nil {
		return q, nil
	}
	q := &question{answered: make(chan struct{})}
	h.questions.waiting[key] = q
	h.box.Go(func(ctx context.Context) {
		q.err = h.askApproval(ctx, j, files, key)
		h.questions.mu.Lock()
		defer h.questions.mu.Unlock()
		delete(h.questions.waiting, key)
		close(q.answered)
	})
	return q, nil
}

func (h *Handler) approvesAll(box store.Box) bool {
	settings, err := schema.LoadSettings(h.box.Store.Path(), box.Project, nil)
	return err == nil && settings.AutoApprove
}

func (h *Handler) askApproval(ctx context.Context, j *job, files []string, key string) error {
	action := relay.Action{Kind: "filter", Title: "run the git filter " + j.Filter}
	for _, command := range j.filter.Commands() {
		action.Details = append(action.Details, "Command: "+command)
	}
	action.Details = append(action.Details,
		"It runs this on your machine, as it is in your checkout: "+text.Some(j.relativeNames(files), 20),
		"An approval applies to all boxes of this project, until the command or one of those files changes.",
	)
	if err := h.box.Authorize(ctx, action, io.Discard); err != nil {
		return err
	}
	return h.box.Store.Answers.Update(ctx, j.box.Project, func(answers *store.Answers) { answers.Confirmed = append(answers.Confirmed, key) })
}
