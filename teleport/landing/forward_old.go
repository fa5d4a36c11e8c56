package landing

import (
	"context"

	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/store"
)

// Holdings is now CommitAll.
//
//go:fix inline
func (c *Fetcher) Holdings(ctx context.Context, box store.Box, last bool) ([]repoapi.RepoWork, error) {
	return c.CommitAll(ctx, box, last)
}

// Bring is now SaveRefs.
//
//go:fix inline
func (c *Fetcher) Bring(ctx context.Context, repo store.Repo, prefix string, h repoapi.RepoWork, earlier int) error {
	return c.SaveRefs(ctx, repo, prefix, h, earlier)
}
