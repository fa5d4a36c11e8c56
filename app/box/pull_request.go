package box

import (
	"cmp"
	"context"
	"fmt"

	"agentbox/internal/guestapi"
	"agentbox/relay"
)

// PullRequestOptions adjust a pull request of a box's branch. Zero values are defaults.
type PullRequestOptions struct {
	// Repo is the path of a repository in the project.
	Repo string
	// An empty Title is filled in from the commits, and then so is an empty Body.
	Title, Body string
	Base        string
	Draft       bool
	// Commit, RecurseSubmodules and Allow are as in PushOptions.
	Commit, RecurseSubmodules string
	Allow                     []string
}

// OpenPullRequest pushes the box's branch, opens a pull request of it and returns the URL.
func (p Pusher) OpenPullRequest(ctx context.Context, options PullRequestOptions) (string, error) {
	repo, err := p.conn.Work().Repo(options.Repo)
	if err != nil {
		return "", err
	}
	push, err := p.Push(ctx, PushOptions{
		Repo:              options.Repo,
		Commit:            options.Commit,
		RecurseSubmodules: options.RecurseSubmodules,
		Allow:             options.Allow,
	})
	if err != nil {
		return "", err
	}
	if push.OnlySubmodules {
		return "", fmt.Errorf("no pull request was opened. %s\nPass --recurse-submodules=on-demand to push both", push)
	}
	pull := relay.PullRequest{Repo: push.Repo, Head: push.Branch, Base: options.Base, Title: options.Title, Body: options.Body, Draft: options.Draft}
	if pull.Title == "" {
		title, body, err := guestapi.FillPullRequest(ctx, repo.Git(), push.Commit, push.Branch, options.Base)
		if err != nil {
			return "", err
		}
		pull.Title = title
		pull.Body = cmp.Or(pull.Body, body)
	}
	url, err := p.conn.host.Relay.OpenPullRequest(ctx, p.conn.Box.ID, pull)
	if err != nil {
		return "", fmt.Errorf("%s was pushed, but no pull request was opened: %w", push.Branch, err)
	}
	return url, nil
}
