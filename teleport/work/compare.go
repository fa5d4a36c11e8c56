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

// comparison attributes each change in a Repo to the host's commits, to the user's uncommitted work or to the agent.
// The review and every plan start from one.
type comparison struct {
	repo *Repo
	*edit.Texts
	ctx  context.Context
	host hostCommits
	// commits are the box's commits that the host lacks, newest first.
	commits []string

	// root is a commit that the box and the host share, or the empty tree. rootFiles is the root field of every tree,
	// and trees caches those that have been read.
	root      string
	rootFiles files
	trees     map[string]tree

	// head and work are the box's HEAD and its files.
	head, work tree
	// shared is the root, plus the changes of the host's commits that the box's files have.
	shared tree
	// sharedWithBoxHead is the same for the box's HEAD. sharedAncestry has only the changes of commits that both have under
	// the same id.
	sharedWithBoxHead, sharedAncestry tree
	// formerEdits holds, by file, the edits of the former commits: see shared_rewritten.go.
	formerEdits map[string][]*edit.Edit
	// hasFormerStart is set if the box's HEAD has changes of the commits that it started from under other ids, as after a rebase.
	hasFormerStart bool
	// start is shared, plus the part of the user's uncommitted work that the box still has. The agent's changes are the
	// difference between start and work.
	start tree
	// userEdits holds, by file, the user's uncommitted work as it was teleported.
	userEdits map[string]userEdit

	stashed, untracked map[string]bool
	// history and applied are read when they are first needed.
	history map[string][]git.Version
	applied map[string]appliedFile
}

// compare calls use with a comparison against everything that the host has, or only against the box's start if
// sinceStart is set. If any read failed, it returns that error in place of the result of use.
func (r *Repo) compare(ctx context.Context, sinceStart bool, use func(*comparison) error) (err error) {
	c := &comparison{
		repo: r, Texts: edit.NewTexts(ctx, r.git, r.format), ctx: ctx,
		rootFiles: files{}, trees: map[string]tree{}, userEdits: map[string]userEdit{}, formerEdits: map[string][]*edit.Edit{},
		stashed: text.SetOf(r.Stashed), untracked: text.SetOf(r.Untracked),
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

// isIgnoredOrStashed reports whether the box's files lack a file only because it is ignored now, or in a stash.
func (c *comparison) isIgnoredOrStashed(name string) bool {
	return !c.work.at(name).Exists() && (c.untracked[name] || c.stashed[name] && !c.shared.at(name).Exists())
}

// readDisk reads files of the host's work tree, and stores their blobs with the Result's objects so that they can be
// merged.
func (c *comparison) readDisk(names []string, expected tree) filestate.Set {
	d, err := filestate.ReadVersions(c.ctx, c.repo.git, c.repo.format, names, func(name string) git.Version { return filestate.AsFile(expected.at(name)) }, "-w")
	c.Fail(err)
	return d
}

// otherCommits counts the commits that a merge would add and that the box did not make. The unpublished ones among them
// are from the branch that the box started on, and the rest from a remote.
func (c *comparison) otherCommits() (all, unpublished int) {
	if c.host.head == (git.Head{}) {
		return 0, 0
	}
	all = countInBox(c, c.host.head.Commit) - countInBox(c, c.host.known...)
	if all > 0 {
		unpublished = countInBox(c, c.host.head.Commit, c.host.upstream) - countInBox(c, c.host.head.Commit, c.host.upstream, c.repo.Start)
	}
	if c.hasFormerStart {
		rewritten, err := git.CountCommits(c.ctx, c.repo.git, c.repo.Start, c.host.head.Commit, c.host.upstream, c.repo.Head)
		c.Fail(err)
		all += rewritten
		unpublished += rewritten
	}
	return all, unpublished
}

// describeStartCommits returns a line for each of the newest commits that otherCommits counts as unpublished.
func describeStartCommits(c *comparison) []string {
	newest := c.repo.Start
	if !c.hasFormerStart {
		newest = c.mergeBase(c.repo.Head, c.repo.Start)
	}
	return describeLacking(c, newest)
}

// pulledForOtherBranch counts the commits that the box has pulled, if the user's branch has another upstream than the
// box's. No review shows them, and the branch would not get them by a pull of its own.
func pulledForOtherBranch(c *comparison) int {
	if c.host.head == (git.Head{}) || c.repo.Upstream == "" || c.repo.Upstream == c.host.upstreamRef {
		return 0
	}
	notPulled := []string{c.host.head.Commit, c.host.upstream, c.repo.Start}
	return countInBox(c, notPulled...) - countInBox(c, append(notPulled, c.host.known...)...)
}

// countInBox counts the commits of the box's HEAD that the others lack.
func countInBox(c *comparison, others ...string) int {
	count, err := git.CountCommits(c.ctx, c.repo.git, c.repo.Head, others...)
	c.Fail(err)
	return count
}

// describeLacking returns a line for each of the newest commits of tip that the user's branch and its upstream lack.
func describeLacking(c *comparison, tip string) []string {
	revisions := git.Revisions([]string{tip}, c.host.head.Commit, c.host.upstream)
	lines, err := git.DescribeCommits(c.ctx, c.repo.git, maxNamed, nil, revisions...)
	c.Fail(err)
	for i, line := range lines {
		lines[i] = text.Line(line)
	}
	return lines
}
