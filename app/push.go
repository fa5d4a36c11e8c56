package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"agentbox/app/box"
	"agentbox/relay"
)

// Push pushes a box's branch. State is as in Action. It uses ui only to ask: before it pushes secrets or CI definitions,
// and before a forced push drops others' commits. With nobody to ask, it fails with a *relay.SensitiveError or a *relay.DropError.
func Push(ctx context.Context, ui UI, c *box.Connection, state string, options box.PushOptions) (Result, error) {
	commit, notes, err := c.Work().BeforePush(ctx, state, options.Repo)
	if err != nil {
		return Result{}, err
	}
	options.Commit = commit
	for {
		pushed, err := c.Pusher().Push(ctx, options)
		if err == nil {
			return Result{Message: pushed.String(), Notes: notes}, nil
		}
		if err := confirmPush(ctx, ui, err, pushed.Commit, &options); err != nil {
			return Result{}, err
		}
	}
}

// OpenPullRequest pushes a box's branch as Push does, and opens a pull request for it.
func OpenPullRequest(ctx context.Context, ui UI, c *box.Connection, state string, options box.PullRequestOptions) (Result, error) {
	commit, notes, err := c.Work().BeforePush(ctx, state, options.Repo)
	if err != nil {
		return Result{}, err
	}
	options.Commit = commit
	for {
		url, err := c.Pusher().OpenPullRequest(ctx, options)
		if err == nil {
			return Result{Message: "Opened a pull request.", Notes: notes, URL: url}, nil
		}
		if err := confirmSensitive(ctx, ui, err, &options.Allow); err != nil {
			return Result{}, err
		}
	}
}

var errNotPushed = errors.New("the branch was not pushed")

// confirmPush asks the user to overrule the failure of a push of commit. It returns nil if options now allow a retry.
func confirmPush(ctx context.Context, ui UI, failure error, commit string, options *box.PushOptions) error {
	drops, ok := errors.AsType[*relay.DropError](failure)
	if !ok || !ui.CanAsk() {
		return confirmSensitive(ctx, ui, failure, &options.Allow)
	}
	if yes, err := confirm(ctx, ui, strings.Join(drops.Details, "\n")+"\nDrop them?"); !yes {
		return cmp.Or(err, errNotPushed)
	}
	// The yes covers only this commit and this tip of the remote, not later ones.
	options.Commit = commit
	options.Drop = append(options.Drop, drops.Tip)
	return nil
}

// confirmSensitive asks about a push that was refused for secrets or CI definitions, and on a yes adds the commit to allowed.
// It returns any other failure unchanged.
func confirmSensitive(ctx context.Context, ui UI, failure error, allowed *[]string) error {
	sensitive, ok := errors.AsType[*relay.SensitiveError](failure)
	if !ok || !ui.CanAsk() {
		return failure
	}
	question := fmt.Sprintf("%s\nPush %.10s anyway?", strings.Join(sensitive.Details, "\n"), sensitive.Commit)
	if yes, err := confirm(ctx, ui, question); !yes {
		return cmp.Or(err, errNotPushed)
	}
	*allowed = append(*allowed, sensitive.Commit)
	return nil
}
