package savedwork

import (
	"context"
	"errors"
	"strings"

	"agentbox/internal/store"
	"agentbox/teleport/landing"
)

// Backup saves the refs of a live box, and deletes its earlier backups. Each backup has its own refs, so that it never
// mixes with an older one.
func Backup(ctx context.Context, state store.Store, fetcher *landing.Fetcher, box store.Box) ([]Refs, error) {
	backupID := store.NewID()
	s := newBox(state, box, box.ID+"-"+backupID)
	if _, err := s.fetchRepos(ctx, fetcher, false); err != nil {
		return nil, errors.Join(err, s.Remove(context.WithoutCancel(ctx)))
	}
	if err := s.writeRefs(ctx); err != nil {
		return nil, err
	}
	return s.Work(), DeleteBackups(ctx, box, backupID)
}

// DeleteBackups deletes a box's backups, except the one with the given id, which may be empty.
func DeleteBackups(ctx context.Context, box store.Box, except string) error {
	prefix := refPrefix + box.ID + "-"
	isExcepted := func(name string) bool { return except != "" && strings.HasPrefix(name, prefix+except) }
	for _, repo := range box.Repos {
		if repo.Gone() {
			continue
		}
		if err := deleteRefs(ctx, repo, prefix+"*/**", isExcepted); err != nil {
			return err
		}
	}
	return nil
}
