package box

import (
	"context"
	"fmt"
	"path"
	"slices"

	"agentbox/internal/git"
	"agentbox/internal/guestapi"
	"agentbox/internal/ondisk"
	"agentbox/internal/text"
	"agentbox/teleport"
)

// FindEnvFiles finds the env files that a project's boxes can get. ignored is the result of its ListIgnored.
// For a linked worktree it adds those that only the main checkout has.
func (ps Projects) FindEnvFiles(ctx context.Context, p Project, ignored []string) ([]string, error) {
	found := teleport.EnvFiles(ps.host.Store, p.Root, ignored)
	if p.MainCheckout == "" {
		return found, nil
	}
	ignoredInMain, err := teleport.ListIgnored(ctx, git.Repo{Dir: p.MainCheckout, GitDir: path.Join(p.MainCheckout, ".git")})
	for _, name := range teleport.EnvFiles(ps.host.Store, p.MainCheckout, ignoredInMain) {
		isInWorktree := ondisk.Within(p.Root, path.Join(p.MainCheckout, name))
		if !isInWorktree && p.envRoot(name) == p.MainCheckout {
			found = append(found, name)
		}
	}
	return text.Unique(found), err
}

// withEnvHint adds to the failure of a task or service the env files that its box lacks, which are a common cause.
func withEnvHint(ctx context.Context, c *Connection, failure error) error {
	hasFailed := func(unit guestapi.Unit) bool {
		return unit.State == guestapi.Failed || unit.State == guestapi.Crashed || unit.State == guestapi.Backoff
	}
	if units, err := c.Services().Units(ctx); err != nil || !slices.ContainsFunc(units, hasFailed) {
		return failure
	}
	missing, err := missingEnvFiles(ctx, c)
	if err != nil || len(missing) == 0 {
		return failure
	}
	return fmt.Errorf("%w\nThe box did not get %s. `agentbox init --env` sends the env files that you choose, and tries again", failure, text.Some(missing, 10))
}

func missingEnvFiles(ctx context.Context, c *Connection) ([]string, error) {
	project, err := c.host.Projects().OpenIgnoringInvalid(ctx, c.Box.Project)
	if err != nil {
		return nil, err
	}
	ignored, err := project.ListIgnored(ctx, c.host.Store)
	if err != nil {
		return nil, err
	}
	found, err := c.host.Projects().FindEnvFiles(ctx, project, ignored)
	return slices.DeleteFunc(found, func(name string) bool { return c.Box.Carried[name] != "" }), err
}
