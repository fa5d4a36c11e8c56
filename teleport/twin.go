package teleport

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"agentbox/internal/archive"
	"agentbox/internal/git"
	"agentbox/internal/link"
	"agentbox/internal/store"
	"agentbox/provider"
)

// Clone fills a new box with another box's workspace as it is, ignored files and all. The two share
// their start, so that each one's diff and commits are measured from the same teleport.
type Clone struct {
	source   *link.Client
	original []store.Repo
	repos    []store.Repo
	identity git.Config
}

// rename tells a twin's workspace what one of its repositories is called now.
type rename struct {
	Path  string `json:"path"`
	Plain bool   `json:"plain,omitempty"`
	From  string `json:"from"`
	To    string `json:"to"`
}

const (
	opCloneOut link.Op[bool, link.None]     = "twin-out"
	opCloneIn  link.Op[[]rename, link.None] = "twin-in"
)

// NewClone plans a twin, of the given name, of the box that source leads to.
func NewClone(ctx context.Context, source *link.Client, box store.Box, name string) (*Clone, error) {
	t := &Clone{source: source, original: box.Repos}
	for _, repo := range box.Repos {
		if err := repo.CheckPresent(); err != nil {
			return nil, err
		} else if repo.Borrowed {
			return nil, fmt.Errorf("box %s was made with --seed worktree, so it has no history of its own to copy", box.Name)
		}
		repo.Owned = true
		repo.Held = ""
		repo.Problem = ""
		repo = Renamed(repo, box.Name, name)
		if err := CheckNames(ctx, repo); err != nil {
			return nil, err
		}
		t.repos = append(t.repos, repo)
	}
	var err error
	t.identity, err = IdentityIn(ctx, box.Repos[0])
	return t, err
}

// Repos describes the twin's repositories for its record.
func (t *Clone) Repos() []store.Repo { return t.repos }

// Identity is the user's name and address.
func (t *Clone) Identity() git.Config { return t.identity }

// Shares is empty: a twin borrows nothing.
func (t *Clone) Shares() []provider.Share { return nil }

// Pack has nothing to do, since all comes from the other box.
func (t *Clone) Pack(context.Context, string) error { return nil }

// Claim makes the twin's branch where the other box began. Its commits follow when they land.
func (t *Clone) Claim(ctx context.Context) error {
	for i, repo := range t.repos {
		prefix := t.original[i].Refs + "/" + trackingRefs
		pinned, err := git.ListRefs(ctx, repo.Git(), prefix)
		if err != nil {
			return err
		}
		tracking := map[string]string{}
		for name, id := range pinned {
			tracking["refs"+strings.TrimPrefix(name, prefix)] = id
		}
		if err := claim(ctx, repo, tracking); err != nil {
			return err
		}
	}
	return nil
}

// Send pipes the workspace from the one box to the other. The host only passes it on.
func (t *Clone) Send(ctx context.Context, client *link.Client, progress func(sent, total int64)) error {
	var renames []rename
	for i, repo := range t.repos {
		renames = append(renames, rename{Path: repo.Path, Plain: repo.Plain, From: t.original[i].Branch, To: repo.Branch})
	}
	reader, writer := io.Pipe()
	var group errgroup.Group
	group.Go(func() error {
		_, err := opCloneOut.Stream(ctx, t.source, t.repos[0].Plain, func(stream io.ReadWriteCloser) error {
			_, err := io.Copy(writer, stream)
			return err
		})
		return errors.Join(err, writer.Close())
	})
	_, err := opCloneIn.Stream(ctx, client, renames, func(stream io.ReadWriteCloser) error {
		_, err := io.Copy(&meter{Writer: stream, report: func(sent int64) { progress(sent, 0) }}, reader)
		return err
	})
	if err := errors.Join(err, reader.Close(), group.Wait()); err != nil {
		return fmt.Errorf("copy the workspace: %w", err)
	}
	return nil
}

// twinFolders are the workspace, and for a folder without git the repository that stands in.
func (w Workspace) twinFolders(plain bool) []string {
	if plain {
		return []string{w.Dir, w.folderGitDir()}
	}
	return []string{w.Dir}
}

func (w Workspace) twinOut(_ context.Context, plain bool, stream io.ReadWriter) (none link.None, err error) {
	buffered := bufio.NewWriterSize(stream, streamBuffer)
	// The lock of a git that is at work here would never be released there.
	isLock := func(name string, _ fs.DirEntry) bool {
		return strings.HasSuffix(name, ".lock") && slices.Contains(strings.Split(name, "/"), ".git")
	}
	for _, dir := range w.twinFolders(plain) {
		if err := archive.Pack(buffered, dir, isLock); err != nil {
			return none, err
		}
	}
	return none, buffered.Flush()
}

func (w Workspace) twinIn(ctx context.Context, renames []rename, stream io.Reader) error {
	buffered := bufio.NewReaderSize(stream, streamBuffer)
	for _, dir := range w.twinFolders(renames[0].Plain) {
		if err := archive.Unpack(buffered, archive.Destination{Path: dir, Source: "."}); err != nil {
			return err
		}
	}
	var residents []resident
	for _, r := range renames {
		repo := git.Repo{Dir: filepath.Join(w.Dir, r.Path), GitDir: filepath.Join(w.Dir, r.Path, ".git")}
		if r.Plain {
			repo.GitDir = w.folderGitDir()
		} else if err := renameBranch(ctx, repo, r.From, r.To); err != nil {
			return err
		}
		residents = append(residents, resident{Path: r.Path, GitDir: repo.GitDir})
	}
	return w.house(residents)
}

// renameBranch leaves the new branch without the old one's upstream, which is the other box's.
func renameBranch(ctx context.Context, repo git.Repo, from, to string) error {
	config, err := git.ReadConfig(ctx, repo)
	if err != nil {
		return err
	}
	if config.Get("branch."+from+".merge") != "" {
		if err := repo.Run(ctx, "config", "--remove-section", "branch."+from); err != nil {
			return err
		}
	}
	head, _ := repo.Output(ctx, "symbolic-ref", "-q", "HEAD") // It may be detached.
	if tip, err := git.Resolve(ctx, repo, "refs/heads/"+from); err != nil || tip == "" && head != "refs/heads/"+from {
		return err
	}
	return repo.Run(ctx, "branch", "--move", from, to)
}
