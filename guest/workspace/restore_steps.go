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

	"agentbox/internal/git"
	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/ondisk"
)

// configure writes the repository's settings and the small files of its git directory.
func (a *repoRestore) configure(context.Context) error {
	config := a.Config
	for name, content := range a.Files {
		if err := writeGitFile(a.repo.GitDir, name, content); err != nil {
			return err
		}
	}
	if a.Files[repoapi.UserExcludes] != nil {
		config.Add("core.excludesfile", a.gitFile(repoapi.UserExcludes))
	}
	if a.Files[repoapi.UserAttributes] != nil {
		config.Add("core.attributesfile", a.gitFile(repoapi.UserAttributes))
	}
	config = append(config, a.filterSettings()...)
	if err := a.borrow(&config); err != nil {
		return err
	}
	file, err := os.OpenFile(a.gitFile("config"), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteString(config.String())
	return errors.Join(err, file.Close())
}

func (a *repoRestore) borrow(config *git.Config) error {
	if a.Borrow == "" {
		return nil
	}
	err := filepath.WalkDir(a.Borrow, func(path string, _ fs.DirEntry, err error) error {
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
	return writeGitFile(a.repo.GitDir, "objects/info/alternates", []byte(a.Borrow+"\n"))
}

func (a *repoRestore) writeRefsAndIndex(ctx context.Context) error {
	var group errgroup.Group
	group.Go(func() error { return a.writeRefs(ctx) })
	group.Go(func() error { return a.fillIndex(ctx) })
	return group.Wait()
}

func (a *repoRestore) writeRefs(ctx context.Context) error {
	if err := setShallow(ctx, a.repo, a.Shallow); err != nil {
		return err
	}
	for name, target := range a.Symrefs {
		if err := writeGitFile(a.repo.GitDir, name, []byte("ref: "+target+"\n")); err != nil {
			return err
		}
	}
	if a.Start != "" {
		if a.Refs == nil {
			a.Refs = map[string]string{}
		}
		a.Refs["refs/heads/"+a.Branch] = a.Start
	}
	return git.SetRefs(ctx, a.repo, a.Refs)
}

func (a *repoRestore) fillIndex(ctx context.Context) error {
	if err := a.repo.Feed(ctx, a.lists[repoapi.ListIndex], "update-index", "-z", "--index-info"); err != nil {
		return err
	}
	if err := a.fillStatData(); err != nil || len(a.lists[repoapi.ListIntended]) == 0 {
		return err
	}

	// `git add -N` needs the file to exist, and the real one may not. So it runs on placeholders in a temporary
	// folder.
	scratch := a.repo
	scratch.Dir = a.gitFile("agentbox/intended")
	defer ondisk.Discard(scratch.Dir)
	var paths []string
	for _, info := range a.lists[repoapi.ListIntended] {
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
func (a *repoRestore) checkOut(ctx context.Context) (err error) {
	if !a.Convert {
		// This file overrides all other attributes, so the checkout converts nothing.
		const attributes = "info/attributes"
		if err := writeGitFile(a.repo.GitDir, attributes, []byte("* -text -eol -filter -ident !working-tree-encoding\n")); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, writeGitFile(a.repo.GitDir, attributes, a.Files[attributes])) }()
	}
	cmd := a.repo.WithConfig("checkout.workers", "0").WithConfig("core.sparseCheckout", "false").
		Shell(ctx, fmt.Sprintf("umask %03o; exec git checkout-index", a.Umask), "--force", "-u", "-z", "--stdin")
	cmd.Stdin = git.Join(a.lists[repoapi.ListCheckout], 0)
	if err := cmd.Run(); err != nil {
		return err
	}
	for _, record := range a.lists[repoapi.ListModes] {
		octal, path, _ := strings.Cut(record, " ")
		mode, err := strconv.ParseUint(octal, 8, 9)
		if err == nil {
			err = os.Chmod(filepath.Join(a.repo.Dir, path), fs.FileMode(mode)|0o400)
		}
		if err != nil {
			return fmt.Errorf("set the mode of %s: %w", path, err)
		}
	}
	return nil
}

func (a *repoRestore) setFlags(ctx context.Context) error {
	if err := a.repo.Feed(ctx, a.lists[repoapi.ListSkipWorktree], "update-index", "--skip-worktree", "-z", "--stdin"); err != nil {
		return err
	}
	return a.repo.Feed(ctx, a.lists[repoapi.ListAssumeUnchanged], "update-index", "--assume-unchanged", "-z", "--stdin")
}
