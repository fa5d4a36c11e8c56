package daytona

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"

	"golang.org/x/sync/errgroup"
)

// maxPages ends a list that never would.
const maxPages = 1000

// List makes up for the lag of the server's: it adds the newest machines, and asks after each.
func (d *driver) List(ctx context.Context) ([]string, error) {
	a, err := d.api(ctx)
	if err != nil {
		return nil, err
	}
	noted, err := d.newMachines().read()
	if err != nil {
		return nil, err
	}
	ours := map[string]string{installationLabel: d.config.Installation}
	candidates, err := a.labelled(ctx, ours)
	if err != nil {
		return nil, err
	}
	for _, s := range candidates {
		delete(noted, s.Labels[boxLabel])
	}
	for id := range noted {
		// A name will do for an id.
		candidates = append(candidates, sandbox{ID: d.prefix() + id})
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
	slices.Sort(ids)
	return slices.Compact(ids), nil
}

// labelled may be out of date. It checks the labels itself, as a server that ignored them would list everyone's.
func (a api) labelled(ctx context.Context, labels map[string]string) (found []sandbox, err error) {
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
