package box

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"agentbox/internal/link"
	"agentbox/internal/store"
	"agentbox/relay"
)

// PushOptions adjust a push of a box's branch. Zero values are defaults.
type PushOptions struct {
	// Repo is the path of a repository in the project.
	Repo, Remote string
	// To is the branch at the remote.
	To string
	// WithLease replaces what the box last saw at the remote, and Force whatever is there.
	WithLease, Force bool
}

// Repo returns the box's repository at a path in the project, or its first if that is empty.
func (c *Connection) Repo(path string) (store.Repo, error) {
	i := slices.IndexFunc(c.Box.Repos, func(r store.Repo) bool { return !r.Plain && (path == "" || r.Path == strings.TrimSuffix(path, "/")) })
	if i < 0 {
		return store.Repo{}, fmt.Errorf("box %s has no git repository at %s", c.Box.Name, cmp.Or(path, "its top"))
	}
	return c.Box.Repos[i], nil
}

// Push sends the box's branch, as it has landed, to a remote. The user has asked, so nothing is asked of them.
func (c *Connection) Push(ctx context.Context, options PushOptions) (push relay.Push, err error) {
	if err := c.Land(ctx); err != nil {
		return push, err
	}
	repo, err := c.Repo(options.Repo)
	switch {
	case err != nil:
		return push, err
	case repo.Problem != "":
		return push, fmt.Errorf("not all commits have landed: %s", repo.Problem)
	case len(repo.Remotes) == 0:
		return push, errors.New("the repository had no remote when the box was made")
	}
	usual := max(0, slices.IndexFunc(repo.Remotes, func(r store.Remote) bool { return r.Name == "origin" }))
	push = relay.Push{Repo: repo.Path, Remote: cmp.Or(options.Remote, repo.Remotes[usual].Name), Branch: cmp.Or(options.To, repo.Branch), Force: options.Force}
	if push.Commit, err = repo.Git().Resolve(ctx, repo.Refs+"/heads/"+repo.Branch); err != nil || push.Commit == "" {
		return push, cmp.Or(err, fmt.Errorf("the box has no commits on %s", repo.Branch))
	}
	tracking := "refs/remotes/" + push.Remote + "/" + push.Branch
	if options.WithLease {
		var seen capped
		if err := c.run(ctx, link.Command{Args: []string{"git", "for-each-ref", "--format=%(objectname)", tracking}, Dir: repo.BoxDir()}, nil, &seen); err != nil {
			return push, err
		}
		push.Lease = cmp.Or(strings.TrimSpace(string(seen.content)), strings.Repeat("0", len(push.Commit)))
	}
	said, err := c.host.Relay.Push(ctx, c.Box.ID, push)
	if said != "" {
		c.host.Notice("%s", strings.TrimSpace(said))
	}
	if err != nil {
		return push, err
	}
	if err := c.run(ctx, link.Command{Args: []string{"git", "update-ref", tracking, push.Commit}, Dir: repo.BoxDir()}, nil, nil); err != nil {
		c.host.Notice("The box does not know of the push yet: %v", err)
	}
	return push, nil
}
