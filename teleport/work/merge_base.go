package work

import (
	"maps"

	"agentbox/internal/git"
)

// The host may have committed an earlier version of the box's work under another id: by apply, by a squash, or by a
// merge of a commit that the box has since amended. Git does not know that. It would see a conflict wherever the box
// has gone on, and no change where the box has taken something back.

// sides returns the commits for git to merge: usually the two HEADs. If the host has such an earlier version, they are
// temporary copies of the two, with a parent that holds that version. Git then takes that parent as the merge base.
func (m *merge) sides() (ours, theirs string, err error) {
	current := m.host.head.Commit
	if len(m.between(m.sharedByID, m.sharedByCommits)) == 0 {
		return current, m.Head, nil
	}
	host := m.hostTree()
	base := maps.Clone(m.tree(m.mergeBase(current, m.Head)))
	// The rest of what the review starts from, such as a teammate's commits, is for the merge to bring.
	for _, name := range m.between(base, host) {
		before := m.in(base, name)
		base[name] = m.edit(before, m.in(host, name)).carry(m.in(m.sharedByCommits, name), before, never)
	}
	tree := m.write(base)
	if m.err != nil {
		return "", "", m.err
	}
	repo := m.git.AsAgentbox()
	parent, err := git.CommitTree(m.ctx, repo, tree, "base")
	if err != nil {
		return "", "", err
	}
	if ours, err = git.CommitTree(m.ctx, repo, current+"^{tree}", "host", parent); err != nil {
		return "", "", err
	}
	theirs, err = git.CommitTree(m.ctx, repo, m.Head+"^{tree}", "box", parent)
	return ours, theirs, err
}
