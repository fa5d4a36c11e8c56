package work

import (
	"maps"
	"slices"
	"strings"

	"agentbox/internal/git"
)

// This file finds what the box has of the host's commits, under their ids or under others.

// findForks lists the box's own commits, and returns the newest of the host's commits that they build on.
func (c *comparison) findForks() (forks []string, err error) {
	if c.Plain {
		return []string{c.Base}, nil
	}
	tips := append(strings.Fields(c.Head), c.Merging...)
	if len(tips) == 0 {
		return []string{c.format.EmptyTree()}, nil
	}
	out, err := c.git.Pipe(c.ctx, nil, append([]string{"rev-list", "--boundary"}, revisions(strings.Join(tips, " "), c.host.known...)...)...)
	if err != nil {
		return nil, err
	}
	for _, line := range git.Split(out, '\n') {
		if fork, isFork := strings.CutPrefix(line, "-"); isFork {
			forks = append(forks, fork)
		} else {
			c.commits = append(c.commits, line)
		}
	}
	for _, tip := range tips {
		if !slices.Contains(c.commits, tip) {
			forks = append(forks, tip)
		}
	}
	switch len(forks) {
	case 0:
		return []string{c.format.EmptyTree()}, nil
	case 1:
		return forks, nil
	}
	out, err = c.git.Pipe(c.ctx, nil, append([]string{"merge-base", "--independent"}, forks...)...)
	return git.Split(out, '\n'), err
}

// mergeBase is empty for commits that share no history.
func (c *comparison) mergeBase(commit string, others ...string) string {
	others = slices.DeleteFunc(slices.Clone(others), func(id string) bool { return id == "" || id == c.format.EmptyTree() })
	if len(others) == 0 {
		return ""
	} else if slices.Contains(others, commit) {
		return commit
	}
	base, err := c.git.Output(c.ctx, append([]string{"merge-base", commit}, others...)...)
	if git.ExitCode(err) != 1 {
		c.fail(err)
	}
	return base
}

// findShared starts from the root, and adds what else of the host's the box has.
func (c *comparison) findShared(otherForks []string) {
	c.shared = files{}
	forks := append([]string{c.root}, otherForks...)
	for i, fork := range otherForks {
		c.eachEdit(fork, forks[:i+1], func(name string, e *edit) {
			c.shared[name], _ = c.merge(e.before, c.in(c.shared, name), e.after) // A conflict shows as the box's change.
		})
	}
	c.sharedByID = maps.Clone(c.shared)
	c.sharedByCommits = maps.Clone(c.shared)
	// The box may have rewritten the commits that it started from, or those of its own that the host has merged.
	for _, former := range append([]string{c.Start}, c.mergedAndDropped()...) {
		c.shareFormer(former, forks)
		forks = append(forks, former)
	}
	// The host may have taken the box's changes under other commits, as by a squash or after an apply.
	c.eachEdit(c.host.head.Commit, forks, func(name string, e *edit) {
		if c.in(c.work, name) != c.rootFiles[name] || len(c.committedVersions(name)) > 0 {
			c.share(name, e, c.in(c.head, name), c.in(c.work, name), never)
			c.shareApplied(name, e)
		}
	})
}

// share adds what the box's versions of a file have of one of the host's edits. Each of the box's own commits counts,
// so that a later one that takes the edit back is a change. Head and work are judged by the same rule,
// so that committing the box's files does not change what a merge starts from.
func (c *comparison) share(name string, e *edit, head, work git.Version, alsoAltered func(part int) bool) {
	carry := func(newest, target git.Version) git.Version {
		target = e.carry(newest, target, alsoAltered)
		for _, source := range c.committedVersions(name) {
			target = e.carry(c.withoutWithdrawnYours(name, source, newest), target, never)
		}
		return target
	}
	same := head == work && c.in(c.shared, name) == c.in(c.sharedByCommits, name)
	c.sharedByCommits[name] = carry(head, c.in(c.sharedByCommits, name))
	if same {
		c.shared[name] = c.sharedByCommits[name]
	} else {
		c.shared[name] = carry(work, c.in(c.shared, name))
	}
}

// shareApplied adds what the host has committed of an applied version that the box has gone on from. No commit of the box
// need have that version. Lines in the place of stashed ones, or of the user's, may not have been made from them.
func (c *comparison) shareApplied(name string, onHost *edit) {
	last, wasApplied := c.appliedVersions()[name]
	work := c.in(c.work, name)
	if !wasApplied || !work.Regular() || c.stashed[name] || c.teleportedEdit(name) != nil {
		return
	}
	taken := c.edit(onHost.before, onHost.carry(last.Box, onHost.before, never))
	c.shared[name] = taken.carry(work, c.in(c.shared, name), always)
	// Another version in HEAD may be older than the applied one.
	if c.in(c.head, name) == work {
		c.sharedByCommits[name] = taken.carry(work, c.in(c.sharedByCommits, name), always)
	}
}

// teleportedEdit is the user's uncommitted change of a file, or nil.
func (c *comparison) teleportedEdit(name string) *edit {
	if c.Base == c.Start {
		return nil
	}
	start := c.tree(c.Start)
	base := c.tree(c.Base)
	if c.in(start, name) == c.in(base, name) {
		return nil
	}
	return c.edit(c.in(start, name), c.in(base, name))
}

// withoutWithdrawnYours leaves out of v the user's teleported work that the newest version no longer has.
// An agent that takes such work out of its commits does not mean to remove it from the user's.
func (c *comparison) withoutWithdrawnYours(name string, v, newest git.Version) git.Version {
	yours := c.teleportedEdit(name)
	if yours == nil {
		return v
	}
	now := yours.in(newest)
	return yours.in(v).without(func(part int) bool { return now.presence[part] == absent })
}

// eachEdit visits the changes that a commit has and that the others lack.
func (c *comparison) eachEdit(commit string, others []string, visit func(name string, e *edit)) {
	if commit == "" {
		return
	}
	base := c.mergeBase(commit, others...)
	if base == commit {
		return
	}
	before := c.tree(base)
	after := c.tree(commit)
	for _, name := range c.between(before, after) {
		visit(name, c.edit(c.in(before, name), c.in(after, name)))
	}
}

// committedVersions lists the versions that the box's own commits give a file, newest first.
func (c *comparison) committedVersions(name string) []git.Version {
	if c.history == nil {
		deltas, err := git.DiffCommits(c.ctx, c.git, c.commits)
		c.fail(err)
		c.history = map[string][]git.Version{}
		for _, delta := range deltas {
			if versions := c.history[delta.Name]; len(versions) < maxVersions && !slices.Contains(versions, delta.To) {
				c.history[delta.Name] = append(versions, delta.To)
			}
		}
	}
	return c.history[name]
}
