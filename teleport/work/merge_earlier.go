package work

import (
	"maps"

	"agentbox/internal/git"
)

// The host may have committed an earlier version of the box's work under another id: by apply, by a squash, or by a
// merge of a commit that the box has since amended. Git then sees a conflict wherever the box has gone on.

// resolveFromEarlier returns the tree with each conflicted file merged from such a version, or "" unless all can be.
func (m *merge) resolveFromEarlier(tree string, conflicted []string) string {
	host := m.hostTree()
	applied := m.appliedVersions()
	dropped, err := m.git.Pipe(m.ctx, nil, "for-each-ref", "--format=%(objectname)", "--merged="+m.host.head.Commit, m.Refs+"/dropped")
	m.fail(err)
	resolved := files{}
	for _, name := range conflicted {
		theirs := m.in(m.head, name)
		if m.isYours(name) || theirs != m.in(m.work, name) || !theirs.Regular() || !m.in(host, name).Regular() {
			return ""
		}
		shared := m.in(m.shared, name)
		onHost := m.edit(shared, m.in(host, name))
		earlier := shared
		if last, wasApplied := applied[name]; wasApplied {
			earlier = onHost.carry(last.Box, earlier, never)
		}
		for _, commit := range git.Split(dropped, '\n') {
			earlier = onHost.carry(m.in(m.tree(commit), name), earlier, never)
		}
		// What the box has taken out again stays, since no review has shown its removal.
		ancestor := m.edit(shared, earlier).carry(theirs, shared, always)
		var clean bool
		if resolved[name], clean = m.merge(ancestor, m.in(host, name), theirs); !clean {
			return ""
		}
	}
	merged := maps.Clone(m.tree(tree))
	maps.Copy(merged, resolved)
	return m.write(merged)
}
