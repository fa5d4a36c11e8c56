package teleport

import (
	"context"
	"strings"

	"agentbox/internal/store"
)

// SaveInterim is Save for a box that lives on. Each round has refs of its own, so that it
// never mixes with what the box held earlier.
func (c *Courier) SaveInterim(ctx context.Context, box store.Box, repo store.Repo, round string) (Saved, error) {
	box.ID += "-" + round
	return c.Save(ctx, box, repo)
}

// DropInterim removes what SaveInterim kept in all rounds but one, or in all if that is empty.
func DropInterim(ctx context.Context, box store.Box, except string) error {
	for _, repo := range box.Repos {
		if gone(repo) {
			continue
		}
		refs, err := repo.Git().Refs(ctx, savedRefs)
		if err != nil {
			return err
		}
		var deletions []string
		for name := range refs {
			if round, ok := strings.CutPrefix(name, savedRefs+box.ID+"-"); ok && (except == "" || !strings.HasPrefix(round, except)) {
				deletions = append(deletions, "delete "+name)
			}
		}
		if err := repo.Git().UpdateRefs(ctx, deletions...); err != nil {
			return err
		}
	}
	return nil
}
