package box

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"agentbox/internal/link"
	"agentbox/internal/store"
	"agentbox/schema"
	"agentbox/teleport"
	"agentbox/teleport/work"
)

// maxProblem bounds what a box can have written into its own record.
const maxProblem = 2000

// withFetcher lets use bring work home, while nothing else does for this box. What use changes in
// the repositories' landing notes is recorded, together with the bytes that arrived.
func (h *Host) withFetcher(ctx context.Context, id string, client *link.Client, use func(*teleport.Fetcher, store.Box) error) (store.Box, error) {
	box, unlock, err := h.Store.Hold(ctx, id, store.Landing)
	if err != nil {
		return box, err
	}
	defer unlock()
	if box, err = h.locateHeld(ctx, box, &teleport.Locator{Store: h.Store}); err != nil {
		return box, err
	}

	before := slices.Clone(box.Repos)
	courier := &teleport.Fetcher{Client: client, Quota: box.Quota, Received: box.Received}
	// A slip in the user's settings must not keep commits from landing.
	if settings, err := schema.LoadSettings(h.Store.Path(), box.Project, nil); err == nil {
		courier.Quota = settings.LandingQuotaMiB << 20
	}
	err = use(courier, box)
	if courier.Received == box.Received && courier.Quota == box.Quota && reflect.DeepEqual(before, box.Repos) {
		return box, err
	}
	box, recordErr := h.Store.Update(context.WithoutCancel(ctx), id, func(record *store.Box) {
		record.Received = courier.Received
		record.Quota = courier.Quota
		for i, repo := range box.Repos {
			record.Repos[i].Held = repo.Held
			record.Repos[i].Problem = repo.Problem
		}
	})
	return box, errors.Join(err, recordErr)
}

// Land brings home the commits of the repositories at the given paths, or of all if there are none.
// What keeps a commit from landing is noted in the record that it returns. Its error is for a lost link.
func (h *Host) Land(ctx context.Context, id string, client *link.Client, paths ...string) (store.Box, error) {
	return h.withFetcher(ctx, id, client, func(courier *teleport.Fetcher, box store.Box) error {
		for i, repo := range box.Repos {
			if repo.Plain || len(paths) > 0 && !slices.Contains(paths, repo.Path) {
				continue
			}
			held, err := courier.Land(ctx, repo)
			if ctx.Err() != nil || errors.Is(err, link.ErrLost) {
				return errors.Join(ctx.Err(), err)
			}
			box.Repos[i].Held = held
			box.Repos[i].Problem = ""
			if err != nil {
				box.Repos[i].Problem = fmt.Sprintf("%.*s", maxProblem, err)
			}
		}
		// If this fails, the next look tries again and says why.
		_ = work.FetchBases(ctx, courier, box, work.Dir(h.Store, id))
		return nil
	})
}

// Land brings the box's commits home now, rather than in a moment.
func (c *Connection) Land(ctx context.Context) error {
	box, err := c.host.Land(ctx, c.Box.ID, c.Client)
	if err == nil {
		c.Box = box
	}
	return err
}

// Fetch brings commits from a git directory in the box into one of its repositories on the host.
func (h *Host) Fetch(ctx context.Context, id string, client *link.Client, repo store.Repo, gitDir string, commits []string) error {
	_, err := h.withFetcher(ctx, id, client, func(courier *teleport.Fetcher, _ store.Box) error {
		// What is pushed has usually just landed.
		landed, err := repo.Git().Refs(ctx, repo.Refs+"/")
		if err != nil {
			return err
		}
		tips := slices.Collect(maps.Values(landed))
		missing := slices.DeleteFunc(slices.Clone(commits), func(id string) bool { return slices.Contains(tips, id) })
		if len(missing) > 0 && !repo.Plain {
			// With refs, `git gc` cannot remove them. The fetch below reports what keeps them away.
			_, _ = courier.Land(ctx, repo)
		}
		if err := courier.Fetch(ctx, repo, gitDir, missing); err != nil {
			return err
		}
		return courier.ExplainQuota(ctx, repo, gitDir, commits, courier.FetchLargeFiles(ctx, repo, gitDir))
	})
	return err
}

// CompleteHistory sends the older commits of each repository whose tip went first.
func (h *Host) CompleteHistory(ctx context.Context, id string, client *link.Client) error {
	box, err := h.Located(ctx, id)
	if err != nil {
		return err
	}
	for i, repo := range box.Repos {
		if !repo.HistoryPending {
			continue
		}
		if err := teleport.SendHistory(ctx, client, repo); err != nil {
			return err
		}
		if _, err := h.Store.Update(ctx, id, func(box *store.Box) { box.Repos[i].HistoryPending = false }); err != nil {
			return err
		}
	}
	return nil
}
