package daytona

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"

	"golang.org/x/sync/errgroup"

	"agentbox/provider/internal/cloud"
)

// maxPages limits a list whose pages never end.
const maxPages = 1000

// List corrects the server's list, which lags: it adds recently created machines, and fetches each one.
func (d *driver) List(ctx context.Context) ([]string, error) {
	a, err := d.api(ctx)
	if err != nil {
		return nil, err
	}
	pending, err := d.pendingMachines().read()
	if err != nil {
		return nil, err
	}
	ours := map[string]string{installationLabel: d.config.Installation}
	candidates, err := a.listByLabels(ctx, ours)
	if err != nil {
		return nil, err
	}
	for _, s := range candidates {
		delete(pending, s.Labels[boxLabel])
	}
	for id := range pending {
		// The API accepts a name in place of an id.
		candidates = append(candidates, sandbox{ID: namePrefix(d.config) + id})
	}

	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for i := range candidates {
		group.Go(func() (err error) {
			candidates[i], err = a.fetch(ctx, candidates[i].ID)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	var ids []string
	for _, s := range candidates {
		if s.has(ours) && !s.missing() && s.Labels[boxLabel] != "" {
			ids = append(ids, s.Labels[boxLabel])
		}
	}
	return cloud.SortedSet(ids), nil
}

// listByLabels may be out of date. It filters by label again, in case the server ignores the filter.
func (a api) listByLabels(ctx context.Context, labels map[string]string) (found []sandbox, err error) {
	filter, err := json.Marshal(labels)
	if err != nil {
		return nil, err
	}
	query := url.Values{"labels": {string(filter)}, "includeErroredDeleted": {"true"}, "limit": {"200"}}
	for range maxPages {
		var page struct {
			Items      []sandbox
			NextCursor string
		}
		if err := a.get(ctx, "/sandbox", query, &page); err != nil {
			return nil, err
		}
		found = append(found, slices.DeleteFunc(page.Items, func(s sandbox) bool { return !s.has(labels) })...)
		if page.NextCursor == "" {
			return found, nil
		}
		query.Set("cursor", page.NextCursor)
	}
	return nil, fmt.Errorf("the list of sandboxes has more than %d pages", maxPages)
}
