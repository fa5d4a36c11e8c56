package teleport

import (
	"context"
	"maps"
	"slices"

	"agentbox/internal/git"
	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/link"
	"agentbox/internal/store"
	"agentbox/internal/text"
)

// Rebuild restores one repository of a box of which only refs were saved. It follows a Capture from ScanStarts.
type Rebuild repoapi.Rebuild

// ScanStarts captures a clean checkout of each repository's Start.
func ScanStarts(ctx context.Context, state store.Store, repos []store.Repo) (*Capture, error) {
	c := &Capture{store: state}
	for _, repo := range repos {
		k := newCheckout(repo)
		k.Remotes = nil
		k.Submodules = nil
		c.checkouts = append(c.checkouts, k)
		refs, err := readRefs(ctx, repo)
		if err != nil {
			return nil, err
		}
		if k.config, err = git.ReadConfig(ctx, repo.Git()); err != nil {
			return nil, err
		}
		if repo.Start != "" {
			if _, err := k.fromCommit(ctx); err != nil {
				return nil, err
			}
		}
		if err := c.copySettings(k, refs); err != nil {
			return nil, err
		}
		k.history.tracking = k.trackingRefs(refs)
	}
	return c, nil
}

// Send puts the box's copy of repo in this state or, if madeAt is set, a new repository there. dir is for a temporary
// file.
func (r Rebuild) Send(ctx context.Context, client *link.Client, repo store.Repo, madeAt text.Exact, dir string) error {
	revisions := slices.Concat(slices.Collect(maps.Values(r.Refs)), r.Stashes, git.NonEmpty(r.Head, r.Work))
	if len(revisions) == 0 {
		return nil
	}
	folders, err := repoapi.OpOpenRepo.Call(ctx, client, repoapi.RepoPlace{Owner: repo.Path, MadeAt: madeAt, SHA256: git.FormatOf(revisions[0]) == git.SHA256})
	if err != nil {
		return err
	}
	to := store.SavedCopy{GitDir: folders.GitDir}
	if to.LFS, err = largeFilesIn(ctx, repo, repoapi.Rebuild(r).FilesCommit()); err != nil {
		return err
	}
	if madeAt == "" && repo.Start != "" {
		revisions = append(revisions, "^"+repo.Start)
	}
	if err := SendObjects(ctx, client, repo, to, revisions, dir); err != nil {
		return err
	}
	_, err = repoapi.OpCheckOut.Stream(ctx, client, folders, repoapi.WriteRequest(r))
	return err
}
