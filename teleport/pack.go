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

	"agentbox/internal/git"

	"golang.org/x/sync/errgroup"
)

// Pack writes the objects that the box needs into dir, which must last until Send has returned.
// It also finds out which files have to travel themselves. Neither can show that the project is to be refused.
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

// pack keeps what is only staged out of the pack of the history, since a checkpoint passes that on.
func (k *checkout) pack(ctx context.Context, dir string) error {
	var history, staged []string
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		history, err = k.packHistory(ctx, filepath.Join(dir, "history"))
		return err
	})
	group.Go(func() (err error) {
		staged, err = k.writePack(ctx, filepath.Join(dir, "staged"), stagedBlobs(k.status), nil)
		return err
	})
	if err := group.Wait(); err != nil {
		return err
	}
	// Sending the index along spares the box from reading every object to make one.
	for _, file := range slices.Concat(history, staged) {
		k.gitFiles["objects/pack/"+filepath.Base(file)] = file
		if name, isPack := strings.CutSuffix(filepath.Base(file), ".pack"); isPack && k.manifest.Partial {
			k.manifest.addFile("objects/pack/"+name+".promisor", nil)
		}
	}
	for _, file := range history {
		k.manifest.HistoryPacks = append(k.manifest.HistoryPacks, filepath.Base(file))
	}
	return nil
}

func (k *checkout) packHistory(ctx context.Context, dir string) (files []string, err error) {
	tags, err := k.chooseHistory(ctx)
	if err != nil {
		return nil, err
	}
	if k.manifest.Refs == nil {
		k.manifest.Refs = map[string]string{}
	}
	maps.Copy(k.manifest.Refs, tags)
	maps.Copy(k.manifest.Refs, k.history.tracking)

	wanted := slices.Concat(k.tips(), slices.Collect(maps.Values(tags)), k.history.known)
	if k.Borrowed {
		wanted = k.unpinned(tags)
	}
	return k.writePack(ctx, dir, wanted, k.manifest.Shallow)
}

// stagedBlobs lists the versions in the index that may be in no commit.
func stagedBlobs(status []git.Change) []string {
	blobs := map[string]bool{}
	for _, c := range status {
		for _, id := range c.Blobs() {
			blobs[id] = true
		}
	}
	for _, c := range status {
		if !c.Untracked() && !c.Unmerged() {
			delete(blobs, c.InHead().ID)
		}
	}
	return slices.Collect(maps.Keys(blobs))
}

// writePack packs all that wanted leads to, up to the commits in shallow, and returns the files of the pack.
func (k *checkout) writePack(ctx context.Context, dir string, wanted, shallow []string) (files []string, err error) {
	if len(wanted) == 0 {
		return nil, nil
	}
	packDir := filepath.Join(dir, "pack")
	if err := os.MkdirAll(packDir, 0o700); err != nil {
		return nil, err
	}
	shallowFile := filepath.Join(dir, "shallow")
	if err := os.WriteFile(shallowFile, lines(shallow), 0o600); err != nil {
		return nil, err
	}
	// With an object folder of its own, git writes no temporary file in the user's repository.
	repo := withObjectDir(k.Repo, dir).WithEnv("GIT_SHALLOW_FILE="+shallowFile).WithConfig("core.fsync", "none")
	if err := repo.PackObjects(ctx, k.manifest.Partial, wanted, io.Discard, filepath.Join(packDir, "pack")); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(packDir)
	for _, entry := range entries {
		files = append(files, filepath.Join(packDir, entry.Name()))
	}
	return files, err
}

// chooseHistory sets where the box's history ends, and returns the tags in it.
func (k *checkout) chooseHistory(ctx context.Context) (tags map[string]string, err error) {
	if k.manifest.Shallow, err = shallowCommits(k.CommonDir); err != nil {
		return nil, err
	}
	if k.history.depth == 0 || len(k.tips()) == 0 {
		return reachableTags(ctx, k.Git(), k.tips())
	}
	depths := map[string]int{}
	for _, tip := range k.tips() {
		depths[tip] = k.history.depth
	}
	for _, commit := range k.history.operation {
		// A commit is picked or reverted as its difference from its parent.
		depths[commit] = max(k.history.depth, 2)
	}
	kept, edge, err := cut(ctx, k.Git(), depths)
	if err != nil {
		return nil, err
	}
	k.manifest.Shallow = append(k.manifest.Shallow, edge...)
	return tagsOn(ctx, k.Git(), kept)
}

func lines(items []string) []byte {
	var content []byte
	for _, item := range items {
		content = append(append(content, item...), '\n')
	}
	return content
}
