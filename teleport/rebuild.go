package teleport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/link"
	"agentbox/internal/store"
	"agentbox/internal/text"
)

// A box of which only refs were saved is made from a Capture of its starts, and then a Rebuild of each repository.
const (
	opOpenRepo link.Op[repoPlace, repoFolders] = "open-repo"
	opCheckOut link.Op[repoFolders, link.None] = "check-out-saved"
)

// repoPlace is a teleported repository, or one to make at MadeAt.
type repoPlace struct {
	Owner  string     `json:"owner"`
	MadeAt text.Exact `json:"madeAt,omitempty"`
	SHA256 bool       `json:"sha256,omitempty"`
}

type repoFolders struct {
	Dir    string `json:"dir"`
	GitDir string `json:"gitDir"`
}

// Rebuild is a repository's state, in commits that the host has.
type Rebuild struct {
	// Refs have their full names.
	Refs map[string]string `json:"refs"`
	// Head is empty if there was no commit. Branch is the one that it is on, if any.
	Head   string `json:"head,omitempty"`
	Branch string `json:"branch,omitempty"`
	// Work and Staged hold the files and the index, where they differ from Head.
	Work   string `json:"work,omitempty"`
	Staged string `json:"staged,omitempty"`
	// Stashes are in the order of `git stash list`.
	Stashes []string `json:"stashes,omitempty"`
}

// ScanStarts captures a clean checkout of each repository's Start.
func ScanStarts(ctx context.Context, state store.Store, repos []store.Repo) (*Capture, error) {
	c := &Capture{store: state}
	for _, repo := range repos {
		k := &checkout{Repo: repo, manifest: manifest{Umask: defaultUmask}, gitFiles: map[string]string{}, lists: lists{}}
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
		if err := c.carrySettings(k, refs); err != nil {
			return nil, err
		}
		k.history.tracking = k.trackingRefs(refs)
	}
	return c, nil
}

// Send puts the box's copy of repo in this state, or else a new repository at madeAt. It keeps a file in dir meanwhile.
func (r Rebuild) Send(ctx context.Context, client *link.Client, repo store.Repo, madeAt text.Exact, dir string) error {
	revisions := slices.Concat(slices.Collect(maps.Values(r.Refs)), r.Stashes, strings.Fields(r.Head+" "+r.Work))
	if len(revisions) == 0 {
		return nil
	}
	folders, err := opOpenRepo.Call(ctx, client, repoPlace{Owner: repo.Path, MadeAt: madeAt, SHA256: git.FormatOf(revisions[0]) == sha256Format})
	if err != nil {
		return err
	}
	to := store.SavedCopy{GitDir: folders.GitDir}
	if to.LFS, err = largeFilesIn(ctx, repo, r.files()); err != nil {
		return err
	}
	if madeAt == "" && repo.Start != "" {
		revisions = append(revisions, "^"+repo.Start)
	}
	if err := SendObjects(ctx, client, repo, to, revisions, dir); err != nil {
		return err
	}
	_, err = opCheckOut.Stream(ctx, client, folders, writeRequest(r))
	return err
}

// files is the commit that holds the work tree's files, if any does.
func (r Rebuild) files() string { return cmp.Or(r.Work, r.Head) }

// largeFilesIn lists the files of LFS that a commit points at, where the host has them.
func largeFilesIn(ctx context.Context, repo store.Repo, commit string) (ids []string, err error) {
	if commit == "" {
		return nil, nil
	}
	k := &checkout{Repo: repo, gitFiles: map[string]string{}}
	if k.config, err = git.ReadConfig(ctx, repo.Git()); err != nil {
		return nil, err
	}
	entries, err := git.TreeEntries(ctx, repo.Git(), commit)
	if err != nil {
		return nil, err
	}
	var blobs []string
	for _, e := range entries {
		if e.Regular() {
			blobs = append(blobs, e.ID())
		}
	}
	err = k.addLFSObjects(ctx, blobs)
	for name := range k.gitFiles {
		ids = append(ids, path.Base(name))
	}
	return ids, err
}

func (w Workspace) openRepo(ctx context.Context, place repoPlace) (repoFolders, error) {
	if place.MadeAt == "" {
		repo, err := w.repo(ctx, place.Owner)
		return repoFolders{Dir: repo.Dir, GitDir: repo.GitDir}, err
	}
	dir := string(place.MadeAt)
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(w.Dir, dir)
	}
	return repoFolders{Dir: dir, GitDir: filepath.Join(dir, ".git")}, git.Repo{}.Run(ctx, "init", "-q", objectFormat(place.SHA256), dir)
}

func checkOutSaved(ctx context.Context, folders repoFolders, stream io.ReadWriter) (none link.None, err error) {
	var r Rebuild
	if err := readRequest(stream, &r); err != nil {
		return none, err
	}
	repo := git.Repo{Dir: folders.Dir, GitDir: folders.GitDir}
	var steps [][]string
	if r.files() != "" {
		steps = append(steps, []string{"read-tree", "--reset", "-u", r.files()})
		steps = append(steps, []string{"read-tree", "--reset", cmp.Or(r.Staged, r.Head, "--empty")})
	}
	if r.Branch != "" {
		steps = append(steps, []string{"symbolic-ref", "HEAD", "refs/heads/" + r.Branch})
	} else if r.Head != "" {
		steps = append(steps, []string{"update-ref", "--no-deref", "HEAD", r.Head})
	}
	for _, stash := range slices.Backward(r.Stashes) {
		subject, err := repo.Output(ctx, "log", "-1", "--format=%s", stash)
		if err != nil {
			return none, err
		}
		steps = append(steps, []string{"stash", "store", "-m", subject, stash})
	}
	err = git.SetRefs(ctx, repo, r.Refs)
	for _, args := range steps {
		err = errors.Join(err, repo.Run(ctx, args...))
	}
	if err != nil {
		return none, fmt.Errorf("restore %s: %w", folders.Dir, err)
	}
	return none, nil
}
