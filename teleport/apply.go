package teleport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"agentbox/internal/git"
	"agentbox/internal/ondisk"
	"agentbox/internal/store"
)

// Reconcile merges the box's changes into each file that the host has changed too, and clears its
// Conflict if they do not overlap. It writes no file.
func Reconcile(ctx context.Context, changes []Change) error {
	for i, c := range changes {
		plainFiles := !slices.ContainsFunc([]version{c.ancestor, c.host, c.box}, func(v version) bool { return v.id == "" || v.mode == git.ModeSymlink })
		if !c.Conflict || !plainFiles || c.Blocked != "" {
			continue
		}
		merged, err := c.merge(ctx)
		if err != nil {
			return fmt.Errorf("merge %s: %w", c.Path, err)
		}
		if merged != "" {
			changes[i].Conflict, changes[i].result = false, version{c.host.mode, merged}
			if c.box.mode != c.ancestor.mode {
				changes[i].result.mode = c.box.mode
			}
		}
	}
	return nil
}

// merge returns the blob that holds both sides' changes, or "" if there is none.
func (c Change) merge(ctx context.Context) (string, error) {
	repo := c.repo.Git().WithConfig("core.safecrlf", "false")
	if _, err := repo.HashFiles(ctx, []string{c.name}, "-w"); err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp("", "agentbox-merge")
	if err != nil {
		return "", err
	}
	defer ondisk.Discard(dir)
	var files []string
	for i, v := range []version{c.host, c.ancestor, c.box} {
		file, err := os.Create(filepath.Join(dir, fmt.Sprint(i)))
		if err != nil {
			return "", err
		}
		cmd := repo.Command(ctx, "cat-file", "blob", v.id)
		cmd.Stdout = file
		if err := errors.Join(cmd.Run(), file.Close()); err != nil {
			return "", err
		}
		files = append(files, file.Name())
	}
	// It exits with the number of conflicts, and with an error for a file that is not text.
	if err := repo.Run(ctx, append([]string{"merge-file", "--quiet"}, files...)...); git.ExitCode(err) > 0 {
		return "", nil
	} else if err != nil {
		return "", err
	}
	return repo.Output(ctx, "hash-object", "-w", "--no-filters", files[0])
}

// Apply writes changes to the host's files, as uncommitted edits. The index stays as it is.
func Apply(ctx context.Context, changes []Change) error {
	for len(changes) > 0 {
		repo := changes[0].repo
		end := slices.IndexFunc(changes, func(c Change) bool { return c.repo.Path != repo.Path })
		if end < 0 {
			end = len(changes)
		}
		if err := apply(ctx, repo, changes[:end]); err != nil {
			return err
		}
		changes = changes[end:]
	}
	return nil
}

func apply(ctx context.Context, repo store.Repo, changes []Change) error {
	tree, err := os.OpenRoot(repo.WorkTree)
	if err != nil {
		return err
	}
	defer tree.Close()

	var written, synced []string
	modes := map[string]fs.FileMode{}
	for _, c := range changes {
		switch info, statErr := tree.Lstat(c.name); {
		case c.Blocked != "":
			err = fmt.Errorf("cannot write %s: %s", c.Path, c.Blocked)
		case c.loose != nil:
			err = c.writeLoose(tree)
		case c.result == version{}:
			synced = append(synced, c.box.entry(repo, c.name))
			err = removeWithEmptyFolders(tree, c.name)
		default:
			synced = append(synced, c.box.entry(repo, c.name))
			written = append(written, c.result.entry(repo, c.name))
			if statErr == nil && info.Mode().IsRegular() && c.result.mode == c.host.mode {
				modes[c.name] = info.Mode().Perm()
			}
		}
		if err != nil {
			return err
		}
	}
	if err := checkOutEntries(ctx, repo.Git(), written); err != nil {
		return err
	}
	for name, mode := range modes {
		if err := tree.Chmod(name, mode); err != nil {
			return err
		}
	}
	return noteSynced(ctx, repo, synced)
}

// checkOutEntries has git write the files, so that they are converted as the user's settings say,
// and none is written through a link or into a git directory.
func checkOutEntries(ctx context.Context, repo git.Repo, entries []string) error {
	if len(entries) == 0 {
		return nil
	}
	repo, _, discard, err := withScratchIndex(repo.WithConfig("core.protectHFS", "true").WithConfig("core.protectNTFS", "true"))
	if err != nil {
		return err
	}
	defer discard()
	if err := repo.Feed(ctx, entries, "update-index", "-z", "--index-info"); err != nil {
		return err
	}
	var names []string
	for _, info := range entries {
		names = append(names, git.Entry{Info: info}.Path())
	}
	return repo.Feed(ctx, names, "checkout-index", "--force", "-z", "--stdin")
}

// noteSynced remembers which of the box's versions the host has had, for the next time.
func noteSynced(ctx context.Context, repo store.Repo, entries []string) error {
	if len(entries) == 0 {
		return nil
	}
	ref := repo.Refs + "/" + syncedRef
	last, err := repo.Git().Resolve(ctx, ref)
	if err != nil {
		return err
	}
	tree, err := treeWith(ctx, repo.Git(), cmp.Or(last, repo.Base), entries)
	if err != nil {
		return err
	}
	commit, err := repo.Git().AsAgentbox().CommitTree(ctx, tree, "Files brought to the host")
	if err != nil {
		return err
	}
	return repo.Git().UpdateRefs(ctx, "update "+ref+" "+commit)
}

// treeWith returns the tree of a commit, which may be "", with entries laid over it.
func treeWith(ctx context.Context, repo git.Repo, commit string, entries []string) (string, error) {
	repo, _, discard, err := withScratchIndex(repo.WithConfig("core.sparseCheckout", "false"))
	if err != nil {
		return "", err
	}
	defer discard()
	if err := repo.Run(ctx, "read-tree", cmp.Or(commit, "--empty")); err != nil {
		return "", err
	}
	if err := repo.Feed(ctx, entries, "update-index", "-z", "--index-info"); err != nil {
		return "", err
	}
	return repo.Output(ctx, "write-tree", "--missing-ok")
}

func withScratchIndex(repo git.Repo) (_ git.Repo, index string, discard func(), err error) {
	dir, err := os.MkdirTemp("", "agentbox-index")
	index = filepath.Join(dir, "index")
	return repo.WithIndex(index), index, func() { ondisk.Discard(dir) }, err
}
