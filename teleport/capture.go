package teleport

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"agentbox/internal/git"
	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/ondisk"
	"agentbox/internal/store"
	"agentbox/internal/text"
)

// Options say what to capture, and for which box.
type Options struct {
	// Name is the box's name. Its branch and private refs are named after it.
	Name string
	// From is a revision to start from instead of HEAD.
	From string
	// Use is a branch of the user's to work on, instead of a new one.
	Use string
	// Depth caps the history at that many commits.
	Depth int
	// TipFirstAbove is the size of the object store above which older commits are sent in the background.
	TipFirstAbove int64
	// Borrow has the box read the host's objects instead of getting a copy.
	Borrow bool
	// AllowLarge lifts the limits on untracked files.
	AllowLarge bool
	// Known is CheckpointPlan.Known of the checkpoint that the box starts from.
	Known map[string][]string
	// Intact is the result of CheckpointPlan.Intact, from after that checkpoint was taken.
	Intact bool
	// Carried lists the paths in the project that carried files will be copied to.
	Carried []string
}

// Capture is a scanned project. It holds the names of files, and reads their content only when it is sent.
type Capture struct {
	// Notices tell the user what will and will not be in the box.
	Notices []string

	options   Options
	store     store.Store
	checkouts []*checkout
}

// checkout is the capture of one repository.
type checkout struct {
	store.Repo
	manifest repoapi.Manifest
	config   git.Config

	// atHead is set if the box starts from the host's HEAD. Only then is uncommitted work sent.
	atHead bool
	// source is the branch that the box starts from. Its name is empty if there is none.
	source branch
	status []git.Change
	index  []git.Entry
	lists  repoapi.Lists
	// files are sent as they are on disk. The box checks out all others from the objects.
	files []file
	// clean lists the files that git finds unchanged. Pack decides which of them the box can check out.
	clean []cleanFile
	// converted maps each file that git converts to the name of its filter, or to "" if it has only a working-tree-encoding.
	converted map[string]string
	// gitFiles maps names in the box's git directory to the host files that they are copied from.
	gitFiles map[string]string
	history  history
	// usedFilters lists the host's filters that apply to at least one file.
	usedFilters []string
	// storedFiles is set only for a StoredCapture. It holds the paths of the files that were copied from disk.
	storedFiles map[string]bool
}

func newCheckout(repo store.Repo) *checkout {
	manifest := repoapi.Manifest{Umask: repoapi.DefaultUmask, Refs: map[string]string{}, Symrefs: map[string]string{}, Files: map[string][]byte{}}
	return &checkout{Repo: repo, manifest: manifest, gitFiles: map[string]string{}, lists: repoapi.Lists{}}
}

// request says what to capture of one repository.
type request struct {
	// revision is what the user has named as the start. With useBranch, the box works on that branch instead of a new one.
	revision  string
	useBranch bool
	// commit is the start of a submodule whose outer repository is captured from a commit.
	commit string
	// committed leaves out uncommitted work, even if the start is HEAD.
	committed bool
	// recorded lists the commits that the outer repository's HEAD and index have for this submodule.
	recorded []string
}

// nested is a repository inside another. Its commit is set if the outer one is captured from a commit rather than from
// disk.
type nested struct {
	path   string
	commit string
}

// Scan reads the project, and refuses one that cannot be teleported exactly. It changes nothing in it.
func Scan(ctx context.Context, state store.Store, project Project, options Options) (*Capture, error) {
	c := &Capture{options: options, store: state}
	top, err := project.repo(ctx, state)
	if err != nil {
		return nil, err
	}
	revision := cmp.Or(options.Use, options.From)
	if err := c.scan(ctx, top, request{revision: revision, useBranch: options.Use != ""}); err != nil {
		return nil, err
	}
	if top.Plain && len(c.checkouts) == 1 && revision != "" {
		return nil, fmt.Errorf("%s is not a git repository, so it has no branch %s", project.Root, revision)
	}
	return c, c.checkSize()
}

// Repos describes the captured repositories for the box's record.
func (c *Capture) Repos() []store.Repo {
	repos := make([]store.Repo, len(c.checkouts))
	for i, checkout := range c.checkouts {
		repos[i] = checkout.Repo
	}
	return repos
}

func (c *Capture) notice(format string, args ...any) {
	if notice := fmt.Sprintf(format, args...); !slices.Contains(c.Notices, notice) {
		c.Notices = append(c.Notices, notice)
	}
}

// scan adds a repository and those inside it.
func (c *Capture) scan(ctx context.Context, repo store.Repo, want request) error {
	if len(c.checkouts) == repoapi.MaxRepos {
		return fmt.Errorf("the project holds more than %d repositories", repoapi.MaxRepos)
	}
	k := newCheckout(repo)
	c.assignNames(k, want.useBranch)
	c.checkouts = append(c.checkouts, k)

	inner, err := c.read(ctx, k, want)
	if err != nil {
		if repo.Path != "." {
			err = fmt.Errorf("in %s: %w", repo.Path, err)
		}
		return err
	}
	for _, found := range inner {
		if !repo.Plain {
			want = request{commit: found.commit, committed: !k.atHead, recorded: recordedCommits(k.status, found.path)}
		}
		child, ok, err := git.LocateTop(ctx, filepath.Join(repo.WorkTree, found.path))
		if err != nil {
			return err
		} else if !ok {
			continue
		}
		if err := c.scan(ctx, repoAt(child, path.Join(repo.Path, found.path)), want); err != nil {
			return err
		}
	}
	return nil
}

// read fills in one checkout, and returns the repositories inside it.
func (c *Capture) read(ctx context.Context, k *checkout, want request) ([]nested, error) {
	k.manifest.Scanned = time.Now().Unix()
	repo := k.Git()
	// readHeads sets k.Start while readRefs runs, so that gets a copy.
	record := k.Repo
	var refs []ref
	var size int64
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		k.status, err = git.Status(groupCtx, repo)
		return err
	})
	group.Go(func() (err error) {
		k.index, err = git.ReadIndex(groupCtx, repo)
		return err
	})
	group.Go(func() (err error) {
		k.config, err = git.ReadConfig(groupCtx, repo)
		return err
	})
	group.Go(func() (err error) {
		refs, err = readRefs(groupCtx, record)
		return err
	})
	group.Go(func() (err error) {
		size, err = objectsSize(filepath.Join(k.CommonDir, "objects"), c.options.TipFirstAbove)
		return err
	})
	// A revision can be resolved only with the refs and the configuration.
	named := want.revision != "" && !k.Plain
	if !named {
		group.Go(func() error { return k.readHeads(groupCtx, want) })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	finder := newBranchFinder(refs, k.config)
	var err error
	if named {
		err = c.startAtRevision(ctx, k, finder, want)
	} else {
		err = k.findCurrentBranch(ctx, finder)
	}
	if err != nil {
		return nil, err
	}
	if err := checkNames(k.Repo, k.config, refs); err != nil {
		return nil, err
	}
	c.excludeInternalDirs(k)
	k.hideCarried(c.options.Carried)

	var inner []nested
	group, groupCtx = errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		inner, err = c.readFiles(groupCtx, k)
		return err
	})
	group.Go(func() (err error) {
		k.history.refs, err = k.planRefs(groupCtx, finder, c.options.Depth)
		return err
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if err := c.copySettings(k, finder); err != nil {
		return nil, err
	}
	if err := k.findKnownCommits(ctx, c.options); err != nil {
		return nil, err
	}
	if err := c.planHistory(k, size); err != nil {
		return nil, err
	}
	return inner, c.trackPublished(ctx, k)
}

// readFiles lists the files of one checkout, and returns the repositories inside it.
func (c *Capture) readFiles(ctx context.Context, k *checkout) ([]nested, error) {
	if k.atHead {
		c.noteSkippedRepos(k)
		return k.fromDisk(ctx)
	}
	if len(k.status) > 0 {
		c.notice("Uncommitted work in %s stayed behind, since the box does not start from its HEAD.", k.WorkTree)
	}
	return k.fromCommit(ctx)
}

// excludeInternalDirs drops the untracked files that are in the repository's git directory, if that is not named .git,
// or in agentbox's state folder. Both hold secrets.
func (c *Capture) excludeInternalDirs(k *checkout) {
	stateDir, _ := filepath.EvalSymlinks(c.store.Path()) // If it does not exist, there is nothing to exclude.
	for _, dir := range []string{k.CommonDir, stateDir} {
		if prefix, inside := strings.CutPrefix(dir, k.WorkTree+"/"); inside {
			k.status = slices.DeleteFunc(k.status, func(c git.Change) bool {
				return c.Untracked() && strings.HasPrefix(c.Path(), prefix+"/")
			})
		}
	}
}

// noteSkippedRepos warns of inner repositories whose files the outer one tracks. Git treats them as plain folders, so
// their .git is not sent.
func (c *Capture) noteSkippedRepos(k *checkout) {
	for _, dir := range trackedFolders(k.index) {
		if gitDir := filepath.Join(k.WorkTree, dir, ".git"); dir != "." && ondisk.Exists(gitDir) && isFolder(k.WorkTree, dir) {
			c.notice("%s stayed behind, since the files beside it belong to the repository around it.", text.Line(gitDir))
		}
	}
}
