package filter

import (
	"context"
	"io"
	"os"
	"path/filepath"

	"agentbox/internal/git"
	"agentbox/internal/guestapi"
	"agentbox/internal/ondisk"
)

// RoundTrip smudges a blob of repo with the requested filter and cleans the result. It returns the ids of both results.
func (h *Handler) RoundTrip(ctx context.Context, repo git.Repo, request guestapi.FilterRequest, blob string) (trip git.RoundTrip, err error) {
	dir, err := h.box.Store.TempDir(h.box.ID, "filter-")
	if err != nil {
		return trip, err
	}
	defer ondisk.Discard(dir)
	files := []string{filepath.Join(dir, "blob"), filepath.Join(dir, "smudged"), filepath.Join(dir, "cleaned")}
	err = writeLimited(files[0], func(out io.Writer) error {
		cmd := repo.Command(ctx, "cat-file", "blob", blob)
		cmd.Stdout = out
		return cmd.Run()
	})
	if err != nil {
		return trip, err
	}
	for i, direction := range []git.Direction{git.Smudge, git.Clean} {
		request.Direction = direction
		if err := h.filterFile(ctx, request, files[i], files[i+1]); err != nil {
			return trip, err
		}
	}
	ids, err := git.HashFiles(ctx, repo, files[1:], "--no-filters")
	if err != nil {
		return trip, err
	}
	return git.RoundTrip{Smudged: ids[0], Cleaned: ids[1]}, nil
}

func (h *Handler) filterFile(ctx context.Context, request guestapi.FilterRequest, from, to string) error {
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer in.Close()
	return writeLimited(to, func(out io.Writer) error {
		return h.filterContent(ctx, &job{FilterRequest: request, messages: io.Discard}, in, out)
	})
}
