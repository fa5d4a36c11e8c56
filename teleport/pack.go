package teleport

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"agentbox/internal/git"
	"agentbox/teleport/landing"
)

// Pack writes the objects that the box needs into dir, which must exist until Send has returned. It also decides which
// clean files have to be sent. All validation was done by Scan, so Pack can run while the machine starts.
func (c *Capture) Pack(ctx context.Context, dir string) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(4)
	for i, k := range c.checkouts {
		group.Go(func() error { return k.addClean(ctx) })
		group.Go(func() error {
			if err := k.pack(ctx, filepath.Join(dir, fmt.Sprint(i))); err != nil {
				return fmt.Errorf("pack the history of %s: %w", k.WorkTree, err)
			}
			return nil
		})
	}
	return group.Wait()
}

func (k *checkout) pack(ctx context.Context, dir string) error {
	if err := os.MkdirAll(filepath.Join(dir, "pack"), 0o700); err != nil {
		return err
	}
	tags, err := k.chooseHistory(ctx)
	if err != nil {
		return err
	}

	maps.Copy(k.manifest.Refs, tags)
	maps.Copy(k.manifest.Refs, k.history.refs.all())
	maps.Copy(k.manifest.Symrefs, k.history.refs.remoteHeads)

	wanted := slices.Concat(k.tips(), slices.Collect(maps.Values(tags)), k.history.blobs, k.history.known)
	if k.Borrowed {
		wanted = k.unpinned(tags)
	}
	k.manifest.HistoryOnly = !slices.ContainsFunc(k.status, func(c git.Change) bool { return !c.Untracked() && c.Staged() != '.' })
	if len(wanted) == 0 {
		return nil
	}
	shallow := filepath.Join(dir, "shallow")
	if err := os.WriteFile(shallow, git.Lines(k.manifest.Shallow), 0o600); err != nil {
		return err
	}
	// With an object folder of its own, git writes no temporary file in the user's repository.
	repo := landing.WithObjectDir(k.Repo, dir).WithEnv("GIT_SHALLOW_FILE="+shallow).WithConfig("core.fsync", "none")
	if err := git.PackObjects(ctx, repo, k.manifest.Partial, wanted, io.Discard, filepath.Join(dir, "pack/pack")); err != nil {
		return err
	}

	// Send the pack's index too, so that the box need not read every object to build it.
	packs, err := os.ReadDir(filepath.Join(dir, "pack"))
	for _, pack := range packs {
		k.gitFiles["objects/pack/"+pack.Name()] = filepath.Join(dir, "pack", pack.Name())
		if name, isPack := strings.CutSuffix(pack.Name(), ".pack"); isPack && k.manifest.Partial {
			k.manifest.Files["objects/pack/"+name+".promisor"] = nil
		}
	}
	return err
}

// chooseHistory sets where the box's history ends, and returns the tags in it.
func (k *checkout) chooseHistory(ctx context.Context) (tags map[string]string, err error) {
	if k.manifest.Shallow, err = git.ShallowCommits(k.CommonDir); err != nil {
		return nil, err
	}
	if k.history.depth == 0 || len(k.tips()) == 0 {
		return reachableTags(ctx, k.Git(), k.tips())
	}
	depths := depthsOf(k.tips(), k.history.depth)
	for _, commit := range k.history.operation {
		// A commit is picked or reverted as its difference from its parent.
		depths[commit] = max(k.history.depth, 2)
	}
	kept, edge, err := shallowBoundary(ctx, k.Git(), depths)
	if err != nil {
		return nil, err
	}
	k.manifest.Shallow = append(k.manifest.Shallow, edge...)
	return tagsOn(ctx, k.Git(), kept)
}
