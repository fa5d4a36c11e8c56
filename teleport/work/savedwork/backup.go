package savedwork

import (
	"context"
	"errors"
	"strings"

	"agentbox/internal/git"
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
	for _, repo := range box.Repos {
		if repo.Gone() {
			continue
		}
		prefix := refPrefix + box.ID + "-"
		refs, err := git.ListRefs(ctx, repo.Git(), prefix+"*/**")
		if err != nil {
			return err
		}
		var deletions []string
		for name := range refs {
			if except == "" || !strings.HasPrefix(name, prefix+except) {
				deletions = append(deletions, "delete "+name)
			}
		}
		if err := git.UpdateRefs(ctx, repo.Git(), deletions...); err != nil {
			return err
		}
	}
	return nil
}
