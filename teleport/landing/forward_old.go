package landing

import (
	"context"

	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/store"
)

// Holdings is now CommitAll.
//
//go:fix inline
func (f *Fetcher) Holdings(ctx context.Context, box store.Box, last bool) ([]repoapi.RepoWork, error) {
	return f.CommitAll(ctx, box, last)
}

// Bring is now SaveRefs.
//
//go:fix inline
func (f *Fetcher) Bring(ctx context.Context, repo store.Repo, prefix string, h repoapi.RepoWork, earlier int) error {
	return f.SaveRefs(ctx, repo, prefix, h, earlier)
}
