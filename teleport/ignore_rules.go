package teleport

import (
	"context"

	"agentbox/internal/store"
)

// Ignored returns those of names that git ignores. It reads the index only if an ignore rule matches one.
func (p Project) Ignored(ctx context.Context, state store.Store, names []string) ([]string, error) {
	matching, err := p.matchIgnoreRules(ctx, state, names)
	if err != nil {
		return nil, err
	}
	return p.ignored(ctx, state, matching)
}

// matchIgnoreRules returns those of names that an ignore rule matches, even if they are tracked. It reads no index, so
// it is quick for many names in a large repository.
func (p Project) matchIgnoreRules(ctx context.Context, state store.Store, names []string) ([]string, error) {
	return p.ignored(ctx, state, names, "--no-index")
}
