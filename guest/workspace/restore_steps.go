package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"agentbox/guest/internal/files"
	"agentbox/internal/git"
	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/ondisk"
)

// configure writes the repository's settings and the small files of its git directory.
func (r *repoRestore) configure(context.Context) error {
	config := r.Config
	for name, content := range r.Files {
		if err := writeGitFile(r.repo.GitDir, name, content); err != nil {
			return err
		}
	}
	if r.Files[repoapi.UserExcludes] != nil {
		config.Add("core.excludesfile", r.gitFile(repoapi.UserExcludes))
	}
	if r.Files[repoapi.UserAttributes] != nil {
		config.Add("core.attributesfile", r.gitFile(repoapi.UserAttributes))
	}
	config = append(config, r.filterSettings()...)
	if err := r.borrow(&config); err != nil {
		return err
	}
	return files.Append(r.gitFile("config"), []byte(config.String()), 0o644)
}

func (r *repoRestore) borrow(config *git.Config) error {
	if r.Borrow == "" {
		return nil
	}
	err := filepath.WalkDir(r.Borrow, func(path string, _ fs.DirEntry, err error) error {
		// Git never reads .promisor and .keep files. It only checks that they exist.
		if marker := filepath.Ext(path) == ".promisor" || filepath.Ext(path) == ".keep"; err == nil && !marker {
			err = unix.Access(path, unix.R_OK)
		}
		return err
	})
	if errors.Is(err, fs.ErrPermission) {
		return errors.New("the box's user may not read the host's objects, as happens with umask 077\nLeave out --seed worktree")
	} else if err != nil && !ondisk.IsAbsent(err) {
		return err
	}
	// Turn gc off: it would delete the box's copy of each object that has landed, and the host may delete its copy
	// too.
	config.Add("extensions.preciousobjects", "true")
	config.Add("gc.auto", "0")
	config.Add("maintenance.auto", "false")
	return writeGitFile(r.repo.GitDir, "objects/info/alternates", []byte(r.Borrow+"\n"))
}

func (r *repoRestore) writeRefsAndIndex(ctx context.Context) error {
	var group errgroup.Group
	group.Go(func() error { return r.writeRefs(ctx) })
	group.Go(func() error { return r.fillIndex(ctx) })
	return group.Wait()
}

func (r *repoRestore) writeRefs(ctx context.Context) error {
	if err := setShallow(ctx, r.repo, r.Shallow); err != nil {
		return err
	}
	for name, target := range r.Symrefs {
		if err := writeGitFile(r.repo.GitDir, name, []byte("ref: "+target+"\n")); err != nil {
			return err
		}
	}
	if r.Start != "" {
		r.Refs["refs/heads/"+r.Branch] = r.Start
	}
	return git.SetRefs(ctx, r.repo, r.Refs)
}

func (r *repoRestore) fillIndex(ctx context.Context) error {
	if err := r.repo.Feed(ctx, r.lists[repoapi.ListIndex], "update-index", "-z", "--index-info"); err != nil {
		return err
	}
	if err := r.fillStatData(); err != nil || len(r.lists[repoapi.ListIntended]) == 0 {
		return err
	}

	// `git add -N` needs the file to exist, and the real one may not. So it runs on placeholders in a temporary
	// folder.
	scratch := r.repo
	scratch.Dir = r.gitFile("agentbox/intended")
	defer ondisk.Discard(scratch.Dir)
	var paths []string
	for _, info := range r.lists[repoapi.ListIntended] {
		e := git.Entry{Info: info}
		if err := placeholder(filepath.Join(scratch.Dir, e.Path()), e); err != nil {
			return err
		}
		paths = append(paths, e.Path())
	}
	return scratch.WithEnv("GIT_LITERAL_PATHSPECS=1").WithConfig("core.sparseCheckout", "false").
		WithConfig("core.fileMode", "true").WithConfig("core.symlinks", "true").
		Feed(ctx, paths, "add", "--force", "--intent-to-add", "--pathspec-from-file=-", "--pathspec-file-nul")
}

func placeholder(path string, e git.Entry) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	switch e.Mode() {
	case git.ModeGitlink:
		// This is the minimum that git accepts as a repository with a commit.
		gitDir := filepath.Join(path, ".git")
		for _, dir := range []string{"objects", "refs"} {
			if err := os.MkdirAll(filepath.Join(gitDir, dir), 0o755); err != nil {
				return err
			}
		}
		return writeGitFile(gitDir, "HEAD", []byte(e.ID()))
	case git.ModeSymlink:
		return os.Symlink("nowhere", path)
	case git.ModeExecutable:
		return os.WriteFile(path, nil, 0o755)
	}
	return os.WriteFile(path, nil, 0o644)
}

// checkOut writes the files that the host did not send, from their blobs.
func (r *repoRestore) checkOut(ctx context.Context) (err error) {
	if !r.Convert {
		// This file overrides all other attributes, so the checkout converts nothing.
		const attributes = "info/attributes"
		if err := writeGitFile(r.repo.GitDir, attributes, []byte("* -text -eol -filter -ident !working-tree-encoding\n")); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, writeGitFile(r.repo.GitDir, attributes, r.Files[attributes])) }()
	}
	cmd := r.repo.WithConfig("checkout.workers", "0").WithConfig("core.sparseCheckout", "false").
		Shell(ctx, fmt.Sprintf("umask %03o; exec git checkout-index", r.Umask), "--force", "-u", "-z", "--stdin")
	cmd.Stdin = git.Join(r.lists[repoapi.ListCheckout], 0)
	if err := cmd.Run(); err != nil {
		return err
	}
	for _, record := range r.lists[repoapi.ListModes] {
		octal, path, _ := strings.Cut(record, " ")
		mode, err := strconv.ParseUint(octal, 8, 9)
		if err == nil {
			err = os.Chmod(filepath.Join(r.repo.Dir, path), fs.FileMode(mode)|0o400)
		}
		if err != nil {
			return fmt.Errorf("set the mode of %s: %w", path, err)
		}
	}
	return nil
}

func (r *repoRestore) setFlags(ctx context.Context) error {
	if err := r.repo.Feed(ctx, r.lists[repoapi.ListSkipWorktree], "update-index", "--skip-worktree", "-z", "--stdin"); err != nil {
		return err
	}
	return r.repo.Feed(ctx, r.lists[repoapi.ListAssumeUnchanged], "update-index", "--assume-unchanged", "-z", "--stdin")
}
