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

// ScanStarts captures a clean checkout of each repository's Start. bases has, by a repository's path, the commits that
// its base branches were given, by name.
func ScanStarts(ctx context.Context, state store.Store, repos []store.Repo, bases map[string]map[string]string) (*Capture, error) {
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
		finder := newBranchFinder(refs, k.config)
		k.source = formerSource(finder, repo, bases[repo.Path])
		if k.history.refs, err = k.planRefs(ctx, finder, 0); err != nil {
			return nil, err
		}
		if err := c.copySettings(k, finder); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// formerSource finds the branch that a saved box started from. If several were at its start, it prefers the current one.
func formerSource(finder branchFinder, repo store.Repo, bases map[string]string) branch {
	if !repo.Owned {
		source, _ := finder.local(repo.Branch)
		return source
	}
	current, _ := finder.current()
	for _, name := range append([]string{current.name}, slices.Sorted(maps.Keys(bases))...) {
		if source, exists := finder.localOrOn(finder.mainRemote(""), name); exists && bases[name] == repo.Start {
			return source
		}
	}
	return branch{}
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
