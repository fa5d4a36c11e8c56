package work

import (
	"maps"
	"slices"

	"agentbox/internal/git"
)

// This file answers what has become, in the box, of the work that the user teleported uncommitted.

func (c *comparison) yourFiles() []string { return slices.Sorted(maps.Keys(c.yours)) }

func (c *comparison) isYours(name string) bool {
	_, edited := c.yours[name]
	return edited
}

// committedYours is the shared tree, with the user's work that any of the box's own commits holds.
func (c *comparison) committedYours() files {
	tree := maps.Clone(c.shared)
	for _, name := range c.yourFiles() {
		e := c.yours[name]
		versions := c.committedVersions(name)
		if e.inBox != name {
			versions = slices.DeleteFunc(slices.Concat(versions, c.committedVersions(e.inBox)), func(v git.Version) bool { return !v.Exists() })
		}
		var work trace
		// Lines that stand where the user's do are the agent's own, if the user's are still beside them.
		madeFromYours := func(part int) bool {
			if work.edit == nil {
				work = e.in(c.in(c.work, e.inBox))
			}
			return !c.stashed[name] && work.presence[part] != intact
		}
		for _, v := range versions {
			if v.Exists() || !e.after.Exists() {
				tree[name] = e.carry(v, c.in(tree, name), madeFromYours)
			}
		}
	}
	return tree
}

// parentVersions lists a file of the user's as each parent of the box's next commit has it.
func (c *comparison) parentVersions(name string) (versions []git.Version) {
	for _, parent := range append([]string{c.Head}, c.Merging...) {
		tree := c.tree(parent)
		v := c.in(tree, c.yours[name].inBox)
		if !v.Exists() {
			v = c.in(tree, name)
		}
		versions = append(versions, v)
	}
	return versions
}

// agentsTree is the box's files without the user's work, unless that is committed already.
func (c *comparison) agentsTree() files {
	tree := maps.Clone(c.work)
	for _, name := range c.yourFiles() {
		e := c.yours[name]
		work := c.in(c.work, e.inBox)
		parents := c.parentVersions(name)
		switch {
		case work == e.before, slices.Contains(parents, work), c.movesNewFile(name):
		case work == e.after && len(parents) == 1 && parents[0] == e.before:
			tree[e.inBox] = e.before
		default:
			committed := e.inEach(parents)
			tree[e.inBox] = e.in(work).without(func(part int) bool {
				return !slices.ContainsFunc(committed, func(t trace) bool { return t.presence[part] == intact })
			})
		}
	}
	return tree
}

// movesNewFile reports whether the agent has moved a file that is in no commit. No commit can hold that move without the file.
func (c *comparison) movesNewFile(name string) bool {
	e := c.yours[name]
	return !e.before.Exists() && e.inBox != name && !slices.ContainsFunc(c.parentVersions(name), git.Version.Exists)
}

// extendedNewFiles lists the user's files that are in no commit, and to which the agent has only added lines.
func (c *comparison) extendedNewFiles() []string {
	return slices.DeleteFunc(c.yourFiles(), func(name string) bool {
		e := c.yours[name]
		work := c.in(c.work, name)
		return e.before.Exists() || !work.Exists() || work == e.after || slices.ContainsFunc(c.parentVersions(name), git.Version.Exists) ||
			e.in(work).presence[0] != intact
	})
}

func (e *edit) inEach(versions []git.Version) (traces []trace) {
	for _, v := range versions {
		traces = append(traces, e.in(v))
	}
	return traces
}

// entangled lists the files in which the agent's uncommitted changes alter the user's lines,
// so that no commit can hold the one without the other.
func (c *comparison) entangled() (names []string) {
	for _, name := range c.yourFiles() {
		e := c.yours[name]
		version := c.in(c.work, e.inBox)
		if !version.Exists() || version == e.before || version == e.after || c.stashed[name] {
			continue
		}
		work := e.in(version)
		parents := e.inEach(c.parentVersions(name))
		if work.has(func(part int) bool {
			return work.presence[part] == altered &&
				!slices.ContainsFunc(parents, func(t trace) bool { return t.presence[part] == intact || t.sameAt(work, part) })
		}) {
			names = append(names, name)
		}
	}
	return names
}

// withoutThrownAway returns a version of a file on the host without the user's uncommitted work that the box has thrown away.
func (c *comparison) withoutThrownAway(name string, v git.Version) git.Version {
	e, edited := c.yours[name]
	if !edited || c.stashed[name] || c.setAside(name) {
		return v
	}
	version := c.in(c.work, e.inBox)
	if version == e.after || v == e.before {
		return v
	}
	work := e.in(version)
	committed := e.inEach([]git.Version{c.in(c.shared, name), c.in(c.hostTree(), name)})
	return e.in(v).without(func(part int) bool {
		return work.presence[part] == absent && committed[0].presence[part] == absent && committed[1].presence[part] != intact
	})
}

// deletesYours reports whether the box has deleted a committed file in which the user has uncommitted work.
func (c *comparison) deletesYours(name string) bool {
	e, edited := c.yours[name]
	return edited && !c.in(c.work, e.inBox).Exists() && c.in(c.start, name) != c.in(c.shared, name) &&
		c.in(c.start, name) != c.in(c.hostTree(), name)
}

// discardedOnHost reports whether a version of a file on the host lacks some of the user's work that tree has.
func (c *comparison) discardedOnHost(name string, tree files, v git.Version) bool {
	e := c.yours[name]
	return v != e.after && e.isLost(c.in(tree, name), v)
}
