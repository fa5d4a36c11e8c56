package work

import (
	"maps"
	"slices"

	"agentbox/internal/git"
	"agentbox/teleport/work/edit"
)

// This file finds what the box has done with the uncommitted work that the user teleported.

func (c *comparison) userFiles() []string { return slices.Sorted(maps.Keys(c.userEdits)) }

func (c *comparison) hasUserEdit(name string) bool {
	_, edited := c.userEdits[name]
	return edited
}

// committedUserWork is the shared tree, with the user's work that any of the box's own commits holds.
func (c *comparison) committedUserWork() tree {
	t := c.shared.clone()
	for _, name := range c.userFiles() {
		e := c.userEdits[name]
		versions := c.committedVersions(name)
		if e.inBox != name {
			versions = slices.DeleteFunc(slices.Concat(versions, c.committedVersions(e.inBox)), func(v git.Version) bool { return !v.Exists() })
		}
		var work edit.Trace
		// If the box's file still has the user's lines, other lines at their position are the agent's own.
		derivedFromUser := func(part int) bool {
			if work.Parts == nil {
				work = e.In(c.work.at(e.inBox))
			}
			return !c.stashed[name] && work.Parts[part] != edit.Intact
		}
		for _, v := range versions {
			if v.Exists() || !e.After.Exists() {
				t.set(name, e.Transfer(v, t.at(name), derivedFromUser))
			}
		}
	}
	return t
}

// parentVersions returns the version of a user's file in each parent of the box's next commit.
func (c *comparison) parentVersions(name string) (versions []git.Version) {
	for _, parent := range append([]string{c.repo.Head}, c.repo.Merging...) {
		t := c.readTree(parent)
		v := t.at(c.userEdits[name].inBox)
		if !v.Exists() {
			v = t.at(name)
		}
		versions = append(versions, v)
	}
	return versions
}

// agentTree is the box's files without the user's work, unless that is committed already.
func (c *comparison) agentTree() tree {
	t := c.work.clone()
	for _, name := range c.userFiles() {
		e := c.userEdits[name]
		work := c.work.at(e.inBox)
		parents := c.parentVersions(name)
		switch {
		case work == e.Before, slices.Contains(parents, work), c.movesNewFile(name):
		case work == e.After && len(parents) == 1 && parents[0] == e.Before:
			t.set(e.inBox, e.Before)
		default:
			committed := e.InEach(parents)
			uncommitted := func(part int) bool {
				return !slices.ContainsFunc(committed, func(t edit.Trace) bool { return t.Parts[part] == edit.Intact })
			}
			t.set(e.inBox, e.In(work).Without(uncommitted))
		}
	}
	return t
}

// movesNewFile reports whether the agent has moved a file that the user never committed. A commit of that move has to
// include the file's content.
func (c *comparison) movesNewFile(name string) bool {
	e := c.userEdits[name]
	return !e.Before.Exists() && e.inBox != name && !slices.ContainsFunc(c.parentVersions(name), git.Version.Exists)
}

// extendedNewFiles lists the user's files that are in no commit, and to which the agent has only added lines.
func extendedNewFiles(c *comparison) []string {
	return slices.DeleteFunc(c.userFiles(), func(name string) bool {
		e := c.userEdits[name]
		work := c.work.at(name)
		return e.Before.Exists() || !work.Exists() || work == e.After || slices.ContainsFunc(c.parentVersions(name), git.Version.Exists) ||
			e.In(work).Parts[0] != edit.Intact
	})
}

// overlappingEdits lists the files in which the agent's uncommitted changes alter the user's lines, so that a commit
// cannot separate the two.
func overlappingEdits(c *comparison) (names []string) {
	for _, name := range c.userFiles() {
		e := c.userEdits[name]
		version := c.work.at(e.inBox)
		unedited := version == e.Before || version == e.After
		if !version.Exists() || unedited || c.stashed[name] {
			continue
		}
		work := e.In(version)
		parents := e.InEach(c.parentVersions(name))
		alteredSinceCommit := func(part int) bool {
			return work.Parts[part] == edit.Altered &&
				!slices.ContainsFunc(parents, func(t edit.Trace) bool { return t.Parts[part] == edit.Intact || t.SameAt(work, part) })
		}
		if work.Any(alteredSinceCommit) {
			names = append(names, name)
		}
	}
	return names
}

// withoutThrownAway returns a version of a file on the host without the user's uncommitted work that the box has thrown away.
func (c *comparison) withoutThrownAway(name string, v git.Version) git.Version {
	e, edited := c.userEdits[name]
	if !edited || c.stashed[name] || c.isIgnoredOrStashed(name) {
		return v
	}
	version := c.work.at(e.inBox)
	if version == e.After || v == e.Before {
		return v
	}
	work := e.In(version)
	shared := e.In(c.shared.at(name))
	hostHead := e.In(c.hostTree().at(name))
	return e.In(v).Without(func(part int) bool {
		return work.Parts[part] == edit.Absent && shared.Parts[part] == edit.Absent && hostHead.Parts[part] != edit.Intact
	})
}

// deletesUserWork reports whether the box has deleted a committed file in which the user has uncommitted work.
func (c *comparison) deletesUserWork(name string) bool {
	e, edited := c.userEdits[name]
	return edited && !c.work.at(e.inBox).Exists() && c.start.at(name) != c.shared.at(name) &&
		c.start.at(name) != c.hostTree().at(name)
}

// discardedOnHost reports whether a version of a file on the host lacks some of the user's work that tree has.
func (c *comparison) discardedOnHost(name string, t tree, v git.Version) bool {
	e := c.userEdits[name]
	return v != e.After && e.IsLost(t.at(name), v)
}

// userEdit is the user's uncommitted change of one file.
type userEdit struct {
	*edit.Edit
	// inBox is the file's name in the box, which may have moved it.
	inBox string
}

// findUserWork sets userEdits and start.
func findUserWork(c *comparison) {
	c.start = c.shared.clone()
	if c.repo.Plain || c.repo.Base == c.repo.Start {
		return
	}
	before := c.readTree(c.repo.Start)
	after := c.readTree(c.repo.Base)
	names := before.diff(after)
	var renames map[string]string
	if slices.ContainsFunc(names, func(name string) bool { return after.at(name).Exists() && !c.work.at(name).Exists() }) {
		renames = c.renamesSince(c.repo.Base)
	}
	for _, name := range names {
		e := userEdit{Edit: c.Edit(before.at(name), after.at(name)), inBox: name}
		if moved := renames[name]; moved != "" && !c.untracked[name] && !c.stashed[name] {
			e.inBox = moved
			// Once the move is merged, the user's file has the new name too.
			if c.shared.at(moved).Exists() && !c.shared.at(name).Exists() {
				name = moved
			}
		}
		c.userEdits[name] = e
		c.start.set(name, c.withUserWork(name, c.shared.at(name)))
	}
}

// withUserWork adds to a version of a file the part of the user's uncommitted work that the box still has.
func (c *comparison) withUserWork(name string, v git.Version) git.Version {
	e, edited := c.userEdits[name]
	if !edited {
		return v
	}
	// If the box has stashed the user's lines, other lines at their position are not derived from them.
	return e.Transfer(c.work.at(e.inBox), v, func(int) bool { return !c.stashed[name] })
}
