package work

import (
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/teleport/work/edit"
)

// This file finds which changes of the host's commits the box has, in the same commits or in others.

// findForks lists the box's own commits, and returns the newest of the host's commits that they build on.
func findForks(c *comparison) (forks []string, err error) {
	if c.repo.Plain {
		return []string{c.repo.Base}, nil
	}
	tips := append(git.NonEmpty(c.repo.Head), c.repo.Merging...)
	if len(tips) == 0 {
		return []string{c.repo.format.EmptyTree()}, nil
	}
	out, err := c.repo.git.Pipe(c.ctx, nil, append([]string{"rev-list", "--boundary"}, git.Revisions(tips, c.host.known...)...)...)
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
		return []string{c.repo.format.EmptyTree()}, nil
	case 1:
		return forks, nil
	}
	out, err = c.repo.git.Pipe(c.ctx, nil, append([]string{"merge-base", "--independent"}, forks...)...)
	return git.Split(out, '\n'), err
}

// mergeBase is empty for commits that share no history.
func (c *comparison) mergeBase(commit string, others ...string) string {
	others = slices.DeleteFunc(slices.Clone(others), func(id string) bool { return id == "" || id == c.repo.format.EmptyTree() })
	if len(others) == 0 {
		return ""
	} else if slices.Contains(others, commit) {
		return commit
	}
	base, err := c.repo.git.Output(c.ctx, append([]string{"merge-base", commit}, others...)...)
	if git.ExitCode(err) != 1 {
		c.Fail(err)
	}
	return base
}

// findShared sets the three shared trees: the root, plus the host's other changes that the box has.
func findShared(c *comparison, otherForks []string) {
	c.shared = c.rootTree()
	forks := append([]string{c.root}, otherForks...)
	for i, fork := range otherForks {
		eachEdit(c, fork, forks[:i+1], func(name string, e *edit.Edit) {
			merged, _ := c.Merge(e.Before, c.shared.at(name), e.After) // A conflict shows as the box's change.
			c.shared.set(name, merged)
		})
	}
	c.sharedAncestry = c.shared.clone()
	c.sharedWithBoxHead = c.shared.clone()
	// The box may have rewritten the commits that it started from, or those of its own that the host has merged.
	shareFormer(c, c.repo.Start, forks)
	c.hasFormerStart = len(c.sharedAncestry.diff(c.sharedWithBoxHead)) > 0
	forks = append(forks, c.repo.Start)
	for _, former := range mergedAndDropped(c) {
		shareFormer(c, former, forks)
		forks = append(forks, former)
	}
	// The host may have taken the box's changes under other commits, as by a squash or after an apply.
	eachEdit(c, c.host.head.Commit, forks, func(name string, e *edit.Edit) {
		if c.work.at(name) != c.rootFiles[name] || len(c.committedVersions(name)) > 0 {
			shareEdit(c, name, e, c.head.at(name), c.work.at(name), edit.Never)
			shareApplied(c, name, e)
		}
	})
}

// shareEdit adds to the shared trees the parts of a host's edit that the box has. It searches each of the box's
// commits, so a later commit that reverts the edit shows as a change. It treats head and work alike, so committing the
// box's files does not change the start of a merge.
func shareEdit(c *comparison, name string, e *edit.Edit, head, work git.Version, alsoAltered func(part int) bool) {
	transfer := func(newest, target git.Version) git.Version {
		target = e.Transfer(newest, target, alsoAltered)
		for _, source := range c.committedVersions(name) {
			target = e.Transfer(withoutRemovedUserWork(c, name, source, newest), target, edit.Never)
		}
		return target
	}
	same := head == work && c.shared.at(name) == c.sharedWithBoxHead.at(name)
	c.sharedWithBoxHead.set(name, transfer(head, c.sharedWithBoxHead.at(name)))
	if same {
		c.shared.set(name, c.sharedWithBoxHead.at(name))
	} else {
		c.shared.set(name, transfer(work, c.shared.at(name)))
	}
}

// shareApplied handles a version that was applied, then committed on the host, and then changed further in the box.
// That version need not be in any of the box's commits. It skips stashed files and the user's files, whose new lines
// may not be derived from the applied ones.
func shareApplied(c *comparison, name string, onHost *edit.Edit) {
	last, wasApplied := c.appliedVersions()[name]
	work := c.work.at(name)
	if !wasApplied || !work.Regular() || c.stashed[name] || c.teleportedEdit(name) != nil {
		return
	}
	taken := c.Edit(onHost.Before, onHost.Transfer(last.Box, onHost.Before, edit.Never))
	c.shared.set(name, taken.Transfer(work, c.shared.at(name), edit.Always))
	// Another version in HEAD may be older than the applied one.
	if c.head.at(name) == work {
		c.sharedWithBoxHead.set(name, taken.Transfer(work, c.sharedWithBoxHead.at(name), edit.Always))
	}
}

// teleportedEdit is the user's uncommitted change of a file, or nil.
func (c *comparison) teleportedEdit(name string) *edit.Edit {
	if c.repo.Base == c.repo.Start {
		return nil
	}
	start := c.readTree(c.repo.Start)
	base := c.readTree(c.repo.Base)
	if start.at(name) == base.at(name) {
		return nil
	}
	return c.Edit(start.at(name), base.at(name))
}

// withoutRemovedUserWork removes from v the user's teleported work that the newest version lacks. An agent that takes
// such work out of its commits does not mean to remove it from the user's commits.
func withoutRemovedUserWork(c *comparison, name string, v, newest git.Version) git.Version {
	userEdit := c.teleportedEdit(name)
	if userEdit == nil {
		return v
	}
	now := userEdit.In(newest)
	return userEdit.In(v).Without(func(part int) bool { return now.Parts[part] == edit.Absent })
}

// eachEdit visits the changes that a commit has and that the others lack.
func eachEdit(c *comparison, commit string, others []string, visit func(name string, e *edit.Edit)) {
	if commit == "" {
		return
	}
	base := c.mergeBase(commit, others...)
	if base == commit {
		return
	}
	before := c.readTree(base)
	after := c.readTree(commit)
	for _, name := range before.diff(after) {
		visit(name, c.Edit(before.at(name), after.at(name)))
	}
}

// committedVersions lists the versions that the box's own commits give a file, newest first.
func (c *comparison) committedVersions(name string) []git.Version {
	if c.history == nil {
		deltas, err := git.DiffCommits(c.ctx, c.repo.git, c.commits)
		c.Fail(err)
		c.history = map[string][]git.Version{}
		for _, delta := range deltas {
			if versions := c.history[delta.Name]; len(versions) < maxVersions && !slices.Contains(versions, delta.To) {
				c.history[delta.Name] = append(versions, delta.To)
			}
		}
	}
	return c.history[name]
}
