package relay

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"agentbox/internal/git"
	"agentbox/internal/guestapi"
	"agentbox/internal/ondisk"
)

// maxCheckedBlobs bounds the versions of filtered files that are checked in one push.
const maxCheckedBlobs = 1000

// findUnconverted adds the files that a push holds as they were before the host's filter. A box can
// commit those by changing its own settings or attributes.
func (c *connection) findUnconverted(ctx context.Context, r remote, found *sensitive) error {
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
			converted, err := git.IsConverted(blob, func() (git.RoundTrip, error) { return c.roundTrip(ctx, r, request, blob) })
			if err != nil {
				found.secrets[name] = fmt.Sprintf(", which could not be checked: %v", err)
			} else if !converted {
				found.secrets[name] = ", which has not passed through the git filter " + request.Filter
			}
		}
	}
	return ctx.Err()
}

// roundTrip smudges a blob and cleans the result.
func (c *connection) roundTrip(ctx context.Context, r remote, request guestapi.FilterRequest, blob string) (trip git.RoundTrip, err error) {
	scratch, err := c.Store.Scratch(c.id)
	if err != nil {
		return trip, err
	}
	dir, err := os.MkdirTemp(scratch, "filter-")
	if err != nil {
		return trip, err
	}
	defer ondisk.Discard(dir)
	files := []string{filepath.Join(dir, "blob"), filepath.Join(dir, "smudged"), filepath.Join(dir, "cleaned")}
	err = writeLimited(files[0], func(out io.Writer) error {
		cmd := r.storedObjects().Command(ctx, "cat-file", "blob", blob)
		cmd.Stdout = out
		return cmd.Run()
	})
	if err != nil {
		return trip, err
	}
	for i, direction := range []git.Direction{git.Smudge, git.Clean} {
		request.Direction = direction
		if err := c.filterFile(ctx, request, files[i], files[i+1]); err != nil {
			return trip, err
		}
	}
	ids, err := git.HashFiles(ctx, r.git, files[1:], "--no-filters")
	if err != nil {
		return trip, err
	}
	return git.RoundTrip{Smudged: ids[0], Cleaned: ids[1]}, nil
}

func (c *connection) filterFile(ctx context.Context, request guestapi.FilterRequest, from, to string) error {
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer in.Close()
	return writeLimited(to, func(out io.Writer) error {
		return c.performFilter(ctx, &filterJob{FilterRequest: request, messages: io.Discard}, in, out)
	})
}
