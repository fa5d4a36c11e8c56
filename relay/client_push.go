package relay

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

// Push is a push that the user starts on the host, of a commit that has landed.
// The box takes no part in it, so it needs no approval, and it does not approve later pushes from the box.
type Push struct {
	// Repo is the path of one of the box's repositories, and Remote the name of one of its remotes.
	Repo   string `json:"repo"`
	Remote string `json:"remote"`
	Commit string `json:"commit"`
	Branch string `json:"branch"`
	// Lease, if set, is the commit that the push may replace.
	Lease string `json:"lease,omitempty"`
	Force bool   `json:"force,omitempty"`
	// Drop lists remote tips that a forced push may replace even if that drops commits that were never on the box's branch.
	// As in Allow, an id may be abbreviated.
	Drop []string `json:"drop,omitempty"`
	// Allow lists commits that may be pushed even if they or their history hold secrets or change CI definitions.
	Allow []string `json:"allow,omitempty"`
}

// DropError refuses a forced push that would drop commits that were never on the box's branch.
type DropError struct {
	// Tip is the commit at the remote, and Details describe what would be dropped.
	Tip     string   `json:"tip"`
	Details []string `json:"details"`
	// Pull is the command that brings those commits into the box.
	Pull string `json:"pull"`
}

func (e *DropError) Error() string {
	return fmt.Sprintf("%s\nTo keep them, run `%s`. To drop them, push again with --drop %.12s", strings.Join(e.Details, "\n"), e.Pull, e.Tip)
}

// SensitiveError refuses a push whose commits hold a carried or env file, or change CI definitions.
type SensitiveError struct {
	// Commit is the one that would be pushed, and Details name the paths.
	Commit  string   `json:"commit"`
	Details []string `json:"details"`
}

func (e *SensitiveError) Error() string {
	return fmt.Sprintf("the push needs your approval.\n%s\nTo send them, push again with --allow %.12s", strings.Join(e.Details, "\n"), e.Commit)
}

// PushResult is the relay's response to a Push.
type PushResult struct {
	Messages  string          `json:"messages"`
	Error     string          `json:"error,omitempty"`
	Drops     *DropError      `json:"drops,omitempty"`
	Sensitive *SensitiveError `json:"sensitive,omitempty"`
}

// Push makes the relay push for the user, and returns the remote's messages. The box must be linked.
func (c Client) Push(ctx context.Context, id string, push Push) (string, error) {
	var answer PushResult
	if err := c.postJSON(ctx, false, "/v1/boxes/"+id+"/user-push", push, &answer); err != nil || answer.Error == "" {
		return answer.Messages, err
	}
	if answer.Drops != nil {
		return answer.Messages, answer.Drops
	}
	if answer.Sensitive != nil {
		return answer.Messages, answer.Sensitive
	}
	return answer.Messages, errors.New(answer.Error)
}

// PullRequest is a pull request that the user opens on the host, for a branch that has been pushed.
type PullRequest struct {
	// Repo is the path of one of the box's repositories.
	Repo string `json:"repo"`
	Head string `json:"head"`
	// Base may be empty, for the default branch.
	Base  string `json:"base,omitempty"`
	Title string `json:"title"`
	Body  string `json:"body"`
	Draft bool   `json:"draft,omitempty"`
}

// OpenPullRequest makes the relay open a pull request for the user, and returns its URL. The box must be linked.
func (c Client) OpenPullRequest(ctx context.Context, id string, pull PullRequest) (url string, err error) {
	err = c.postJSON(ctx, false, "/v1/boxes/"+id+"/user-pr", pull, &url)
	return url, err
}
