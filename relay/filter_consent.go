package relay

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"agentbox/internal/git"
	"agentbox/internal/store"
	"agentbox/internal/text"
	"agentbox/schema"
)

// consents holds the questions about filters that wait for the user, by the answer that they would give.
type consents struct {
	mu      sync.Mutex
	waiting map[string]*consent
}

// consent is one question. Err is set when answered is closed.
type consent struct {
	answered chan struct{}
	err      error
}

// checkConsent lets a filter run files of the checkout only as the user last approved them: a merge may
// have brought a box's own version. While a box is being made, filters run as the `git status` of its create has run them.
func (c *connection) checkConsent(ctx context.Context, job *filterJob) error {
	files := git.FilesRunBy(job.git, job.filter, job.box.Project)
	if len(files) == 0 || job.box.State == store.Creating {
		return nil
	}
	answer, err := consentTo(job, files)
	if err != nil {
		return err
	}
	question, err := c.askOnce(job, files, answer)
	if question == nil || err != nil {
		return err
	}
	need := fmt.Sprintf("the git filter %s runs %s on the host, which needs the user's approval", job.Filter, text.Some(job.inProject(files), 3))
	if !job.Wait {
		return fmt.Errorf("%s\nSee `agentbox approvals`, and then try again", need)
	}
	fmt.Fprintf(job.messages, "agentbox: %s. Waiting for an answer in `agentbox approvals` there.\n", need)
	select {
	case <-question.answered:
	case <-ctx.Done():
		return ctx.Err()
	}
	if question.err != nil {
		return fmt.Errorf("%s, and %w", need, question.err)
	}
	// The files may have changed while the question was waiting.
	return c.checkConsent(ctx, job)
}

// consentTo is the answer that approves a filter with these commands and files.
func consentTo(job *filterJob, files []string) (string, error) {
	digest := sha256.New()
	fmt.Fprintf(digest, "%q %q\n", job.Repo, job.filter.Commands())
	for i, name := range job.inProject(files) {
		file, err := os.Open(files[i])
		if err != nil {
			return "", err
		}
		size, err := io.Copy(digest, file)
		if err := errors.Join(err, file.Close()); err != nil {
			return "", err
		}
		fmt.Fprintf(digest, "%q %d\n", name, size)
	}
	return fmt.Sprintf("filter.%s=%x", job.Filter, digest.Sum(nil)), nil
}

func (j *filterJob) inProject(files []string) []string {
	names := make([]string, len(files))
	for i, file := range files {
		names[i] = strings.TrimPrefix(file, j.box.Project+"/")
	}
	return names
}

// askOnce returns the question that waits for this answer, or nil if none is needed. It outlasts
// the request, so that a command which does not wait can be run again after the answer.
func (c *connection) askOnce(job *filterJob, files []string, answer string) (*consent, error) {
	questions := &c.filters.consents
	questions.mu.Lock()
	defer questions.mu.Unlock()
	answers, err := c.Store.Answers(job.box.Project)
	if err != nil && !store.IsDamaged(err) {
		return nil, err
	}
	if slices.Contains(answers.Confirmed, answer) || c.approvesAll(job.box) {
		return nil, nil
	} else if question := questions.waiting[answer]; question != nil {
		return question, nil
	}
	question := &consent{answered: make(chan struct{})}
	questions.waiting[answer] = question
	c.background(func(ctx context.Context) {
		question.err = c.askConsent(ctx, job, files, answer)
		questions.mu.Lock()
		defer questions.mu.Unlock()
		delete(questions.waiting, answer)
		close(question.answered)
	})
	return question, nil
}

func (c *connection) approvesAll(box store.Box) bool {
	settings, err := schema.LoadSettings(c.Store.Path(), box.Project, nil)
	return err == nil && settings.AutoApprove
}

func (c *connection) askConsent(ctx context.Context, job *filterJob, files []string, answer string) error {
	describe := func(context.Context) (lines []string, err error) {
		for _, command := range job.filter.Commands() {
			lines = append(lines, "Command: "+command)
		}
		return append(lines,
			"It runs this on your machine, as it is in your checkout: "+text.Some(job.inProject(files), 20),
			"A yes holds for all boxes of this project, until the command or one of those files changes.",
		), nil
	}
	if err := c.authorize(ctx, action{kind: "filter", title: "run the git filter " + job.Filter, describe: describe}, io.Discard); err != nil {
		return err
	}
	return c.Store.Remember(ctx, job.box.Project, func(answers *store.Answers) { answers.Confirmed = append(answers.Confirmed, answer) })
}
