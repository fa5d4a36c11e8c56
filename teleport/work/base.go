package work

import (
	"context"
	"errors"
	"fmt"
	"os"

	"agentbox/internal/git"
	"agentbox/internal/ondisk"
	"agentbox/internal/privatefile"
	"agentbox/internal/store"
	"agentbox/teleport/landing"
)

// FetchBases fetches each repository's teleported files into dir, unless they are there already. They then survive
// whatever the box does to its repository. It skips a folder without git, which would be copied whole.
func FetchBases(ctx context.Context, fetcher *landing.Fetcher, box store.Box, dir string) (err error) {
	for i, record := range box.Repos {
		if !record.Plain {
			err = errors.Join(err, newRepo(record, dir, i).fetchBase(ctx, fetcher))
		}
	}
	return err
}

// fetchBase runs under the box's landing lock.
func (r *Repo) fetchBase(ctx context.Context, fetcher *landing.Fetcher) error {
	if r.Base == "" || r.Base == r.Start || ondisk.Exists(r.baseDir()) {
		return nil
	}
	partial := r.baseDir() + ".new"
	ondisk.Discard(partial)
	defer ondisk.Discard(partial)
	if err := fetcher.FetchBase(ctx, r.Repo, partial); err != nil {
		// An earlier release fetched them into the user's repository.
		if held, _ := git.Resolve(ctx, r.Git(), r.Refs+"/base"); held == r.Base {
			return nil
		}
		return fmt.Errorf("fetch the files as they were teleported: %w", err)
	}
	if err := os.Rename(partial, r.baseDir()); err != nil {
		return err
	}
	r.useObjects()
	return nil
}

// HasBase reports whether the result folder dir has the teleported files of a box's nth repository.
func HasBase(dir string, record store.Repo, n int) bool {
	return ondisk.Exists(newRepo(record, dir, n).baseDir())
}

// CopyBase copies the teleported files of a box's nth repository from the result folder dir into the user's repository,
// without the private ones. It returns their commit, or "" if they were lost.
func CopyBase(ctx context.Context, dir string, record store.Repo, n int, private func(name string) bool) (string, error) {
	scratch, err := newScratch(dir)
	if err != nil {
		return "", err
	}
	defer func() { _ = scratch.remove() }() // The next Result deletes whatever is left.
	r := newRepo(record, dir, n)
	r.objects = scratch.dir
	r.useObjects()
	// The commit is lost if the box deleted its repository before the host fetched it.
	if base, err := git.Resolve(ctx, r.git, record.Base); base == "" {
		return "", err
	}
	commit, err := privatefile.WithoutFiles(ctx, r.git, record.Base, record.Start, private)
	if err != nil {
		return "", err
	}
	return commit, git.CopyObjects(ctx, r.git, record.Git(), []string{commit}, git.NonEmpty(record.Start))
}
