package box

import (
	"context"

	"agentbox/internal/guestapi"
	"agentbox/internal/model"
	"agentbox/internal/store"
	"agentbox/teleport/work"
)

// Status is a box as it is now.
type Status struct {
	store.Box
	// Accounts are those that it keeps, by agent.
	Accounts map[string]model.Accounts
	// Sessions are what runs in tmux.
	Sessions []string
	// Supervision is empty for a box that does not run.
	Supervision guestapi.Supervision
	// Commits counts, for each repository, the box's commits that have landed and are not merged.
	Commits []int
}

// Status looks at a box without waking it. For one that runs, it first lands whatever is due.
func (b Boxes) Status(ctx context.Context, box store.Box) (status Status, err error) {
	observed := []store.Box{box}
	b.Observe(ctx, observed)
	status.Box = observed[0]
	if status.State == store.Running {
		c, err := b.host.Connect(ctx, box)
		if err != nil {
			return status, err
		}
		defer c.Close()
		if err := c.Work().Land(ctx); err != nil {
			return status, err
		}
		status.Box = c.Box
		if status.Sessions, err = c.Agent().Sessions(ctx); err != nil {
			return status, err
		}
		if status.Supervision, err = c.Services().Status(ctx); err != nil {
			return status, err
		}
	}
	if status.Network, err = b.networkInForce(ctx, status.Box); err != nil {
		return status, err
	}
	kept, err := b.host.Store.Accounts(box.ID)
	if err != nil {
		return status, err
	}
	status.Accounts = kept.Agents
	status.Commits = make([]int, len(box.Repos))
	for i, repo := range box.Repos {
		commits, err := work.Log(ctx, repo, false)
		status.Commits[i] = len(commits)
		if err != nil && repo.Problem == "" {
			status.Repos[i].Problem = err.Error()
		}
	}
	return status, nil
}
