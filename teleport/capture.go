package teleport

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"agentbox/internal/git"
	"agentbox/internal/store"
	"agentbox/internal/text"
)

const (
	// Untracked files past these limits travel only with Options.AllowLarge.
	maxUntrackedFile  = 100 << 20
	maxUntrackedTotal = 1 << 30

	maxRepos = 500
)

// Options say what to capture, and for which box.
type Options struct {
	// Name is the box's name, from which its branch and its private refs take theirs.
	Name string
	// From is a revision to start from instead of HEAD.
	From string
	// Use is a branch of the user's to work on, instead of a new one.
	Use string
	// Depth caps the history at that many commits.
	Depth int
	// TipFirstAbove is the size of repository past which older commits follow in the background.
	TipFirstAbove int64
	// Borrow has the box read the host's objects instead of getting a copy.
	Borrow bool
	// AllowLarge lifts the limits on untracked files.
	AllowLarge bool
}

// Capture is a project as it stood when it was scanned. It names files rather than holding them.
type Capture struct {
	// Notices are things that the user should know about what will and will not be in the box.
	Notices []string

	options   Options
	store     store.Store
	checkouts []*checkout
}

// checkout is the capture of one repository.
type checkout struct {
	store.Repo
	manifest manifest
	config   git.Config

	// head is the host's HEAD. Uncommitted work comes along only when it is also the Start.
	head   string
	status []change
	index  []entry
	lists  lists
	// files go as they are on disk. Everything else is checked out from the objects.
	files []file
	// gitFiles maps names in the box's git directory to the host files that they are copied from.
	gitFiles map[string]string
	history  history
}

// nested is a repository found inside another. Its commit is set when the outer one is taken
// from a commit rather than from disk.
type nested struct {
	path   string
	commit string
}

// Scan reads the project, and refuses one that cannot be teleported exactly. It changes nothing in it.
func Scan(ctx context.Context, state store.Store, project Project, options Options) (*Capture, error) {
	c := &Capture{options: options, store: state}
	top := project.top
	if top.Plain {
		var err error
		if top, err = adopt(ctx, state, top); err != nil {
			return nil, fmt.Errorf("keep track of %s: %w", project.Root, err)
		}
	}
	if err := c.scan(ctx, top, cmp.Or(options.Use, options.From), options.Use); err != nil {
		return nil, err
	}
	if top.Plain && len(c.checkouts) == 1 && options.Use+options.From != "" {
		return nil, fmt.Errorf("%s is not a git repository, so it has no branch %s", project.Root, options.Use+options.From)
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

// scan adds a repository and those inside it. It starts from revision if there is one, and works
// on the user's branch if one is named.
func (c *Capture) scan(ctx context.Context, repo store.Repo, revision, usersBranch string) error {
	if len(c.checkouts) == maxRepos {
		return fmt.Errorf("the project holds more than %d repositories", maxRepos)
	}
	k := &checkout{Repo: repo, gitFiles: map[string]string{}, lists: lists{}}
	c.name(k, usersBranch)
	c.checkouts = append(c.checkouts, k)

	inner, err := c.read(ctx, k, revision)
	if err != nil {
		if repo.Path != "." {
			err = fmt.Errorf("in %s: %w", repo.Path, err)
		}
		return err
	}
	if !repo.Plain {
		revision, usersBranch = "", ""
	}
	for _, found := range inner {
		child, ok, err := locateNested(ctx, filepath.Join(repo.WorkTree, found.path))
		if err != nil {
			return err
		} else if !ok {
			continue
		}
		child.Path = path.Join(repo.Path, found.path)
		if err := c.scan(ctx, child, cmp.Or(found.commit, revision), usersBranch); err != nil {
			return err
		}
	}
	return nil
}

// name chooses the branch and the private refs. Worktrees of one repository need one each.
func (c *Capture) name(k *checkout, usersBranch string) {
	k.Branch, k.Refs, k.Owned = "agentbox/"+c.options.Name, privateRefs+c.options.Name, true
	twins := 0
	for _, other := range c.checkouts {
		if other.CommonDir == k.CommonDir {
			twins++
		}
	}
	if twins > 0 {
		// A box's name has no plus sign, so these are no other box's.
		k.Branch, k.Refs = fmt.Sprint(k.Branch, "+", twins+1), fmt.Sprint(k.Refs, "+", twins+1)
	} else if usersBranch != "" && !k.Plain {
		k.Branch, k.Owned = usersBranch, false
	}
}

// read fills in one checkout, and returns the repositories inside it.
func (c *Capture) read(ctx context.Context, k *checkout, revision string) ([]nested, error) {
	repo := k.Git()
	var refs []ref
	var size int64
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() (err error) { k.status, err = readStatus(groupCtx, repo); return })
	group.Go(func() (err error) { k.index, err = readIndex(groupCtx, repo); return })
	group.Go(func() (err error) { k.config, err = repo.Config(groupCtx); return })
	group.Go(func() (err error) { refs, err = readRefs(groupCtx, k.Repo); return })
	group.Go(func() (err error) {
		size, err = objectsSize(filepath.Join(k.CommonDir, "objects"), c.options.TipFirstAbove)
		return
	})
	group.Go(func() error { return k.readHeads(groupCtx, revision) })
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if err := k.checkNames(refs); err != nil {
		return nil, err
	}
	c.leaveOut(k)

	var inner []nested
	var err error
	if k.Start == k.head {
		inner, err = k.fromDisk(ctx)
	} else {
		if len(k.status) > 0 {
			c.notice("Uncommitted work in %s stayed behind, since the box does not start from its HEAD.", k.WorkTree)
		}
		inner, err = k.fromCommit(ctx)
	}
	if err != nil {
		return nil, err
	}
	if err := c.carrySettings(k, refs); err != nil {
		return nil, err
	}
	return inner, c.planHistory(k, refs, size)
}

// leaveOut drops what git sees as untracked files but is not the project's: its own git directory
// under another name, and agentbox's state. Both hold secrets.
func (c *Capture) leaveOut(k *checkout) {
	home, _ := filepath.EvalSymlinks(c.store.Path()) // One that does not exist has nothing in it.
	for _, dir := range []string{k.CommonDir, home} {
		if prefix, inside := strings.CutPrefix(dir, k.WorkTree+"/"); inside {
			k.status = slices.DeleteFunc(k.status, func(c change) bool {
				return c.untracked() && strings.HasPrefix(c.path(), prefix+"/")
			})
		}
	}
}

// checkSize names the untracked files that are past the limits.
func (c *Capture) checkSize() error {
	var untracked []file
	var total int64
	for _, k := range c.checkouts {
		for _, f := range k.files {
			if f.untracked {
				untracked = append(untracked, file{path: path.Join(k.Path, f.path), size: f.size})
				total += f.size
			}
		}
	}
	slices.SortFunc(untracked, func(a, b file) int { return cmp.Compare(b.size, a.size) })
	var named []string
	for _, f := range untracked {
		if f.size > maxUntrackedFile || total > maxUntrackedTotal && len(named) < 5 {
			named = append(named, fmt.Sprintf("  %s (%s)", text.Line(f.path), text.Bytes(f.size)))
		}
	}
	if len(named) == 0 || c.options.AllowLarge {
		return nil
	}
	return fmt.Errorf("untracked files are limited to %s each and %s together, and these come to %s:\n%s\n"+
		"Pass --allow-large-files to send them, or add them to .gitignore",
		text.Bytes(maxUntrackedFile), text.Bytes(maxUntrackedTotal), text.Bytes(total), strings.Join(named, "\n"))
}
