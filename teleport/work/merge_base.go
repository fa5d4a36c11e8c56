package work

import (
	"agentbox/internal/git"
	"agentbox/teleport/work/edit"
)

// The host may have committed an earlier version of the box's work under another id: after an apply, by a squash, or by
// merging a commit that the box later amended. Git cannot know that. It would see a conflict wherever the box has
// changed those lines again, and no change where the box has reverted them.

// commitsToMerge returns the commits for git to merge: usually the two HEADs. If the host has such an earlier version, they are
// temporary copies of the two, with a parent that holds that version. Git then takes that parent as the merge base.
func (m *merge) commitsToMerge() (ours, theirs string, err error) {
	current := m.c.host.head.Commit
	if len(m.c.sharedAncestry.diff(m.c.sharedWithBoxHead)) == 0 {
		return current, m.repo.Head, nil
	}
	host := m.c.hostTree()
	base := m.c.readTree(m.c.mergeBase(current, m.repo.Head)).clone()
	// Use only changes that the host's HEAD has. The merge must still add the others, such as a teammate's commits.
	for _, name := range base.diff(host) {
		before := base.at(name)
		base.set(name, m.c.Edit(before, host.at(name)).Transfer(m.c.sharedWithBoxHead.at(name), before, edit.Never))
	}
	t := m.c.writeTree(base)
	if m.c.Err != nil {
		return "", "", m.c.Err
	}
	repo := m.repo.git.AsAgentbox()
	parent, err := git.CommitTree(m.c.ctx, repo, t, "base")
	if err != nil {
		return "", "", err
	}
	if ours, err = git.CommitTree(m.c.ctx, repo, current+"^{tree}", "host", parent); err != nil {
		return "", "", err
	}
	theirs, err = git.CommitTree(m.c.ctx, repo, m.repo.Head+"^{tree}", "box", parent)
	return ours, theirs, err
}
