package box

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/link"
	"agentbox/internal/store"
	"agentbox/relay"
)

// Pusher pushes the box's branch for the user, and opens pull requests.
type Pusher struct{ conn *Connection }

// Pusher pushes the box's branch for the user, and opens pull requests.
func (c *Connection) Pusher() Pusher { return Pusher{conn: c} }

// PushOptions adjust a push of a box's branch. Zero values are defaults.
type PushOptions struct {
	// Repo is the path of a repository in the project.
	Repo, Remote string
	// To is the branch at the remote.
	To string
	// Commit, if set, is the commit that the user was shown. The push fails if the box's HEAD is another.
	Commit string
	// WithLease replaces what the box last saw at the remote, and Force whatever is there.
	WithLease, Force bool
	// Drop lists the remote's commits that either may replace although they were never on the box's branch.
	Drop []string
	// Allow lists the commits that may be pushed although they hold secrets or change CI definitions.
	Allow []string
	// RecurseSubmodules is check, on-demand, only or no, in place of the repository's push.recurseSubmodules.
	RecurseSubmodules string
}

// Pushed is a push that was made.
type Pushed struct {
	relay.Push
	// OnlySubmodules is set if the commit itself was not pushed, as the user's settings ask.
	OnlySubmodules bool
}

// String says in a sentence what was pushed.
func (p Pushed) String() string {
	if p.OnlySubmodules {
		return fmt.Sprintf("%s has the submodules' commits. %s itself was not pushed, since submodule recursion is set to only.", p.Remote, p.Branch)
	}
	return fmt.Sprintf("Pushed %.10s to %s on %s.", p.Commit, p.Branch, p.Remote)
}

// Push sends the box's HEAD, as it has landed, to a remote. A forced push that would drop others' commits
// fails with a *relay.DropError, and one that holds secrets or changes CI definitions with a *relay.SensitiveError.
func (p Pusher) Push(ctx context.Context, options PushOptions) (Pushed, error) {
	if err := p.conn.Work().Land(ctx); err != nil {
		return Pushed{}, err
	}
	repo, push, err := p.plan(ctx, options)
	if err != nil {
		return Pushed{}, err
	}
	if options.Commit != "" && options.Commit != push.Commit {
		return Pushed{}, fmt.Errorf("box %s has moved on from %.10s to %.10s, so nothing was pushed\nReview it again", p.conn.Box.Name, options.Commit, push.Commit)
	}
	mode, err := recursionFor(ctx, repo, options.RecurseSubmodules)
	if err != nil {
		return Pushed{}, err
	}
	if err := p.pushSubmodules(ctx, repo, push, mode, options); err != nil {
		return Pushed{}, err
	}
	if mode == recurseOnly {
		return Pushed{Push: push, OnlySubmodules: true}, nil
	}
	return Pushed{Push: push}, p.send(ctx, repo, push)
}

// plan chooses the repository, the commit and its destination.
func (p Pusher) plan(ctx context.Context, options PushOptions) (repo store.Repo, push relay.Push, err error) {
	repo, err = p.conn.Work().Repo(options.Repo)
	switch {
	case err != nil:
		return repo, push, err
	case repo.Problem != "":
		return repo, push, fmt.Errorf("not all commits have landed: %s", repo.Problem)
	case len(repo.Remotes) == 0:
		return repo, push, errors.New("the repository had no remote when the box was made\nRun `agentbox merge`, and push from your own checkout")
	}
	origin := max(0, slices.IndexFunc(repo.Remotes, func(r store.Remote) bool { return r.Name == "origin" }))
	push = relay.Push{
		Repo:   repo.Path,
		Remote: cmp.Or(options.Remote, repo.Remotes[origin].Name),
		Branch: cmp.Or(options.To, repo.Branch),
		Force:  options.Force,
		Drop:   options.Drop,
		Allow:  options.Allow,
	}
	if push.Commit, err = git.Resolve(ctx, repo.Git(), repo.Refs+"/HEAD"); err != nil || push.Commit == "" {
		return repo, push, cmp.Or(err, errors.New("the box has no commits"))
	}
	if options.WithLease {
		var seen []byte
		seen, err = p.conn.output(ctx, link.Command{
			Args: []string{"git", "for-each-ref", "--format=%(objectname)", trackingRef(push)},
			Dir:  repo.BoxDir(),
		})
		push.Lease = cmp.Or(strings.TrimSpace(string(seen)), strings.Repeat("0", len(push.Commit)))
	}
	return repo, push, err
}

func trackingRef(push relay.Push) string { return "refs/remotes/" + push.Remote + "/" + push.Branch }

// send has the relay make the push, and moves the box's tracking ref as git would.
func (p Pusher) send(ctx context.Context, repo store.Repo, push relay.Push) error {
	output, err := p.conn.host.Relay.Push(ctx, p.conn.Box.ID, push)
	if output != "" {
		p.conn.host.Notice("%s", strings.TrimSpace(output))
	}
	if err != nil {
		return err
	}
	update := link.Command{Args: []string{"git", "update-ref", trackingRef(push), push.Commit}, Dir: repo.BoxDir()}
	if err := p.conn.run(ctx, update, nil, nil); err != nil {
		p.conn.host.Notice("The box's remote-tracking branch was not updated: %v", err)
	}
	return nil
}
