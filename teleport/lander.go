package teleport

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"agentbox/internal/git"
	"agentbox/internal/link"
	"agentbox/internal/store"
	"agentbox/schema"
	"agentbox/teleport/landing"
	"agentbox/teleport/relocate"
)

// maxProblem bounds the error text that a box can cause to be written into its record.
const maxProblem = 2000

// Lander fetches a box's commits into the host's repositories, under the box's landing lock.
// It keeps the box's record up to date with the bytes received, and with where those repositories are.
type Lander struct {
	Store  store.Store
	Notice func(format string, args ...any)
}

// WithFetcher calls use under the box's landing lock. It then records the bytes that were received
// and any change to the Held and Problem of the box's repositories, and returns the record.
func (l Lander) WithFetcher(ctx context.Context, id string, client *link.Client, use func(*landing.Fetcher, store.Box) error) (store.Box, error) {
	box, unlock, err := l.Store.Hold(ctx, id, store.Landing)
	if err != nil {
		return box, err
	}
	defer unlock()
	if box, err = l.locateLocked(ctx, box, &relocate.Locator{Store: l.Store}); err != nil {
		return box, err
	}

	before := slices.Clone(box.Repos)
	fetcher := &landing.Fetcher{Client: client, Quota: box.Quota, Received: box.Received}
	// Invalid settings must not keep commits from landing.
	if settings, err := schema.LoadSettings(l.Store.Path(), box.Project, nil); err == nil {
		fetcher.Quota = settings.LandingQuotaMiB << 20
	}
	err = use(fetcher, box)
	if fetcher.Received == box.Received && fetcher.Quota == box.Quota && reflect.DeepEqual(before, box.Repos) {
		return box, err
	}
	box, recordErr := l.Store.Update(context.WithoutCancel(ctx), id, func(record *store.Box) {
		record.Received = fetcher.Received
		record.Quota = fetcher.Quota
		for i, repo := range box.Repos {
			record.Repos[i].Held = repo.Held
			record.Repos[i].Problem = repo.Problem
		}
	})
	return box, errors.Join(err, recordErr)
}

// LandRepos lands the commits of the repositories at the given paths, or of all if there are none.
// It sets each one's Held and Problem, and fails only if the link is lost or ctx ends.
func LandRepos(ctx context.Context, fetcher *landing.Fetcher, repos []store.Repo, paths []string) error {
	for i, repo := range repos {
		selected := len(paths) == 0 || slices.Contains(paths, repo.Path)
		if repo.Plain || !selected {
			continue
		}
		held, err := fetcher.Land(ctx, repo)
		if ctx.Err() != nil || errors.Is(err, link.ErrLost) {
			return errors.Join(ctx.Err(), err)
		}
		repos[i].Held = held
		repos[i].Problem = ""
		if err != nil {
			repos[i].Problem = fmt.Sprintf("%.*s", maxProblem, err)
		}
	}
	return nil
}

// Fetch copies commits from a git directory in the box into one of its repositories on the host.
func (l Lander) Fetch(ctx context.Context, id string, client *link.Client, repo store.Repo, gitDir string, commits []string) error {
	_, err := l.WithFetcher(ctx, id, client, func(fetcher *landing.Fetcher, _ store.Box) error {
		// The commits of a push have usually just landed.
		landed, err := git.ListRefs(ctx, repo.Git(), repo.Refs+"/")
		if err != nil {
			return err
		}
		tips := slices.Collect(maps.Values(landed))
		missing := slices.DeleteFunc(slices.Clone(commits), func(id string) bool { return slices.Contains(tips, id) })
		if len(missing) > 0 && !repo.Plain {
			// Landing gives them refs, so that `git gc` keeps them. If it fails, the fetch below reports why.
			_, _ = fetcher.Land(ctx, repo)
		}
		if err := fetcher.Fetch(ctx, repo, gitDir, missing); err != nil {
			return err
		}
		return fetcher.ExplainQuota(ctx, repo, gitDir, commits, fetcher.FetchLargeFiles(ctx, repo, gitDir))
	})
	return err
}

// CompleteHistory uploads the older commits of each repository of which only the tip was teleported.
func (l Lander) CompleteHistory(ctx context.Context, id string, client *link.Client) error {
	box, err := l.Located(ctx, id)
	if err != nil {
		return err
	}
	for i, repo := range box.Repos {
		if !repo.HistoryPending {
			continue
		}
		if err := SendHistory(ctx, client, repo); err != nil {
			return err
		}
		if _, err := l.Store.Update(ctx, id, func(box *store.Box) { box.Repos[i].HistoryPending = false }); err != nil {
			return err
		}
	}
	return nil
}
