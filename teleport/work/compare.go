package work

import (
	"cmp"
	"context"

	"agentbox/internal/git"
	"agentbox/internal/text"
	"agentbox/teleport/work/edit"
	"agentbox/teleport/work/filestate"
)

// maxVersions bounds the versions of one file, in the box's commits, that are searched for an edit.
const maxVersions = 200

// comparison tells whose each change in a Repo is: the host's already, the user's uncommitted, or the agent's.
// Review and every plan start from one.
type comparison struct {
	repo *Repo
	*edit.Texts
	ctx  context.Context
	host hostCommits
	// commits are the box's own that the host lacks, newest first.
	commits []string

	// root is a commit that the box and the host share, or the empty tree. rootFiles has those of
	// its files that any of the other trees changes.
	root      string
	rootFiles files
	trees     map[string]tree

	// head and work are the box's HEAD and its files.
	head, work tree
	// shared is what the box has of the host's commits.
	shared tree
	// sharedByCommits is the same for its HEAD, without its uncommitted files.
	// sharedByID is only what it has in the very same commits.
	sharedByCommits, sharedByID tree
	// formerEdits holds the edits of the former commits, by file.
	formerEdits map[string][]*edit.Edit
	// start is shared, with as much of the user's uncommitted work as the box still has.
	// The agent's changes are those from start to work.
	start tree
	// userEdits is the user's uncommitted work as it was teleported, by file.
	userEdits map[string]userEdit

	stashed, untracked map[string]bool
	// history and applied are read when they are first needed.
	history map[string][]git.Version
	applied map[string]appliedFile
}

// compare gives use a comparison with the box's start alone if sinceStart is set, and otherwise with all that the host has.
// If anything could not be read it fails, whatever use has made of that.
func (r *Repo) compare(ctx context.Context, sinceStart bool, use func(*comparison) error) (err error) {
	c := &comparison{
		repo: r, Texts: edit.NewTexts(ctx, r.git, r.format), ctx: ctx,
		rootFiles: files{}, trees: map[string]tree{}, userEdits: map[string]userEdit{}, formerEdits: map[string][]*edit.Edit{},
		stashed: setOf(r.Stashed), untracked: setOf(r.Untracked),
	}
	defer c.Blobs.Close()
	if c.host, err = readHostCommits(ctx, r.Repo, sinceStart); err != nil {
		return err
	}
	forks, err := findForks(c)
	if err != nil {
		return err
	}
	c.root = forks[0]
	c.head = c.readTree(r.Head)
	c.work = c.readTree(r.Work)
	findShared(c, forks[1:])
	findUserWork(c)
	if c.Err == nil {
		err = use(c)
	}
	return cmp.Or(c.Err, err)
}

func setOf(names []text.Exact) map[string]bool {
	set := map[string]bool{}
	for _, name := range names {
		set[string(name)] = true
	}
	return set
}

// isIgnoredOrStashed reports whether the box's files lack a file only because it is ignored now, or in a stash.
func (c *comparison) isIgnoredOrStashed(name string) bool {
	return !c.work.at(name).Exists() && (c.untracked[name] || c.stashed[name] && !c.shared.at(name).Exists())
}

// readDisk stores the files with the Result's objects, so that they can be merged.
func (c *comparison) readDisk(names []string, expected tree) filestate.Set {
	d, err := filestate.ReadVersions(c.ctx, c.repo.git, c.repo.format, names, func(name string) git.Version { return filestate.AsFile(expected.at(name)) }, "-w")
	c.Fail(err)
	return d
}
