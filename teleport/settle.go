package teleport

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"agentbox/internal/git"
	"agentbox/internal/guestapi"
	"agentbox/internal/ondisk"
	"agentbox/internal/text"
)

var (
	//go:embed standin-filter.sh
	standInFilter []byte
	//go:embed guard-filters.sh
	guardFilters []byte
)

// configure writes the repository's settings and the small files of its git directory.
func (a *arrival) configure(ctx context.Context) error {
	config := a.Config
	for name, content := range a.Files {
		if err := a.writeGitFile(name, content, 0o644); err != nil {
			return err
		}
	}
	if a.Files[userExcludes] != nil {
		config.Add("core.excludesfile", a.gitFile(userExcludes))
	}
	if a.Files[userAttributes] != nil {
		config.Add("core.attributesfile", a.gitFile(userAttributes))
	}
	if err := errors.Join(a.borrow(&config), a.configureFilters(ctx, &config)); err != nil {
		return err
	}
	file, err := os.OpenFile(a.gitFile("config"), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteString(config.String())
	return errors.Join(err, file.Close())
}

func (a *arrival) borrow(config *git.Config) error {
	if a.Borrow == "" {
		return nil
	}
	err := filepath.WalkDir(a.Borrow, func(path string, _ fs.DirEntry, err error) error {
		// Of these, git only needs to see that they exist.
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
	// A clean-up would drop the box's own copy of each object that has landed on the host.
	config.Add("extensions.preciousobjects", "true")
	config.Add("gc.auto", "0")
	config.Add("maintenance.auto", "false")
	return a.writeGitFile("objects/info/alternates", []byte(a.Borrow+"\n"), 0o644)
}

// configureFilters sets up LFS, and a stand-in for each filter that the box does not have.
func (a *arrival) configureFilters(ctx context.Context, config *git.Config) error {
	if _, err := exec.LookPath("git-lfs"); a.LFS && err == nil {
		*config = append(*config, guestapi.LFSSettings()...)
		config.Add("lfs.skipdownloaderrors", "true")
	} else if a.LFS {
		a.Filters, a.RequiredFilters = append(a.Filters, "lfs"), append(a.RequiredFilters, "lfs")
	}
	for _, filter := range a.RequiredFilters {
		config.Add("agentbox.requiredfilter", filter)
	}
	if len(a.RequiredFilters) > 0 {
		if err := a.writeGitFile("hooks/pre-commit", guardFilters, 0o755); err != nil {
			return err
		}
	}
	return a.addStandIn(ctx, config)
}

// addStandIn teaches the stand-in filter the files that arrived clean. It keeps them in an object
// folder of its own, where no clean-up drops them.
func (a *arrival) addStandIn(ctx context.Context, config *git.Config) error {
	const script = "agentbox/filter"
	var blobs, paths []string
	for _, record := range a.lists[listFiltered] {
		if fields := strings.SplitN(record, "\t", 3); slices.Contains(a.Filters, fields[0]) {
			blobs, paths = append(blobs, fields[1]), append(paths, fields[2])
		}
	}
	if len(paths) == 0 {
		return nil
	}
	objects := a.gitFile(script + ".objects")
	if err := os.MkdirAll(objects, 0o755); err != nil {
		return err
	}
	pairs, err := a.repo.WithEnv("GIT_OBJECT_DIRECTORY="+objects).HashFiles(ctx, paths, "-w", "--no-filters")
	if err != nil {
		return err
	}
	for i := range pairs {
		pairs[i] += " " + blobs[i]
	}
	for _, filter := range a.Filters {
		config.Add("filter."+filter+".clean", text.Quote("sh", a.gitFile(script), "clean"))
		config.Add("filter."+filter+".smudge", text.Quote("sh", a.gitFile(script), "smudge"))
	}
	return errors.Join(a.writeGitFile(script, standInFilter, 0o644), a.writeGitFile(script+".pairs", lines(pairs), 0o644))
}

func (a *arrival) writeRefs(ctx context.Context) error {
	if err := setShallow(ctx, a.repo, a.Shallow); err != nil {
		return err
	}
	for name, target := range a.Symrefs {
		if err := a.writeGitFile(name, []byte("ref: "+target+"\n"), 0o644); err != nil {
			return err
		}
	}
	if a.Start != "" {
		if a.Refs == nil {
			a.Refs = map[string]string{}
		}
		a.Refs["refs/heads/"+a.Branch] = a.Start
	}
	return a.repo.SetRefs(ctx, a.Refs)
}

func (a *arrival) fillIndex(ctx context.Context) error {
	if err := a.repo.Feed(ctx, a.lists[listIndex], "update-index", "-z", "--index-info"); err != nil {
		return err
	}
	if err := a.stampKept(); err != nil || len(a.lists[listIntended]) == 0 {
		return err
	}

	// Git takes the intent to add only for a file that exists, and the real one may not.
	scratch := a.repo
	scratch.Dir = a.gitFile("agentbox/intended")
	defer ondisk.Discard(scratch.Dir)
	var paths []string
	for _, info := range a.lists[listIntended] {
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
		// The least that git takes for a repository with a commit.
		gitDir := filepath.Join(path, ".git")
		return errors.Join(os.MkdirAll(gitDir+"/objects", 0o755), os.MkdirAll(gitDir+"/refs", 0o755), os.WriteFile(gitDir+"/HEAD", []byte(e.ID()), 0o644))
	case git.ModeSymlink:
		return os.Symlink("nowhere", path)
	case git.ModeExecutable:
		return os.WriteFile(path, nil, 0o755)
	}
	return os.WriteFile(path, nil, 0o644)
}

// checkOut writes the files that did not travel themselves.
func (a *arrival) checkOut(ctx context.Context) (err error) {
	if !a.Convert {
		// This file outranks all other attributes.
		const attributes = "info/attributes"
		if err := a.writeGitFile(attributes, []byte("* -text -eol -filter -ident !working-tree-encoding\n"), 0o644); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, a.writeGitFile(attributes, a.Files[attributes], 0o644)) }()
	}
	cmd := a.repo.WithConfig("checkout.workers", "0").WithConfig("core.sparseCheckout", "false").
		Shell(ctx, fmt.Sprintf("umask %03o; exec git checkout-index", a.Umask), "--force", "-u", "-z", "--stdin")
	cmd.Stdin = git.Join(a.lists[listCheckout], 0)
	if err := cmd.Run(); err != nil {
		return err
	}
	for _, record := range a.lists[listModes] {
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

func (a *arrival) setFlags(ctx context.Context) error {
	return errors.Join(
		a.repo.Feed(ctx, a.lists[listSkipWorktree], "update-index", "--skip-worktree", "-z", "--stdin"),
		a.repo.Feed(ctx, a.lists[listAssumeUnchanged], "update-index", "--assume-unchanged", "-z", "--stdin"))
}
