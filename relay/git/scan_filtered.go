package git

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"agentbox/internal/git"
	"agentbox/internal/guestapi"
)

// maxCheckedBlobs limits the versions of filtered files that are checked in one push.
const maxCheckedBlobs = 1000

// findUnconverted adds the files that were committed without passing through the host's git filter, such as an
// unencrypted secret. A box can commit those by changing its own settings or attributes.
func (h *Handler) findUnconverted(ctx context.Context, r remote, found *findings) error {
	filters := r.config.Filters()
	if len(filters) == 0 || len(found.written) == 0 {
		return nil
	}
	paths := slices.Concat(slices.Collect(maps.Values(found.written))...)
	filterOf, err := git.FiltersOf(ctx, r.git, paths)
	if err != nil {
		return err
	}
	checked := 0
	for blob, names := range found.written {
		for _, name := range names {
			if !slices.Contains(filters, filterOf[name]) || found.secrets[name] != "" {
				continue
			}
			checked++
			if checked > maxCheckedBlobs {
				found.unchecked = fmt.Sprintf("it has more than %d versions of files behind a git filter", maxCheckedBlobs)
				return nil
			}
			request := guestapi.FilterRequest{Repo: r.repo.Path, Path: name, Filter: filterOf[name]}
			converted, err := git.IsConverted(blob, func() (git.RoundTrip, error) {
				return h.filters.RoundTrip(ctx, r.storedObjects(), request, blob)
			})
			if err != nil {
				found.secrets[name] = fmt.Sprintf(", which could not be checked: %v", err)
			} else if !converted {
				found.secrets[name] = ", which has not passed through the git filter " + request.Filter
			}
		}
	}
	return ctx.Err()
}
