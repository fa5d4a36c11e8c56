package work

import (
	"fmt"
	"slices"

	"agentbox/internal/git"
	"agentbox/internal/text"
)

// The work that was teleported is usually still uncommitted on the host when the box's commits come,
// and plain git would refuse to touch those files. This file decides what becomes of each.

// planFiles moves the index and the files to the commit, and keeps the user's uncommitted work.
func (m *merge) planFiles(k *checkout, commit string) (err error) {
	m.from = m.tree(m.host.head.Commit)
	m.to = m.tree(commit)
	moved := m.movedNewFiles()
	names := append(m.between(m.from, m.to), moved...)
	deltas := make([]git.Delta, len(names))
	for i, name := range names {
		deltas[i] = git.Delta{Name: name, From: m.in(m.from, name), To: m.in(m.to, name)}
	}
	if m.switcher, err = newSwitcher(m.ctx, k, m.guard, deltas); err != nil {
		return err
	}
	m.switcher.disk = m.readDisk(names, m.from)

	onDisk := m.newFiles(deltas)
	for _, name := range moved {
		onDisk[name] = git.Version{}
	}
	if err := m.settleDeletions(deltas, onDisk); err != nil {
		return err
	}
	for _, delta := range deltas {
		file, settled := onDisk[delta.Name]
		staged, clean := m.newEntry(delta, file)
		if !settled || !clean {
			m.switcher.refuse(delta)
			continue
		}
		m.switcher.set(delta, file, staged)
		if staged.Exists() && staged != delta.To {
			k.newObjects = append(k.newObjects, staged.ID)
		}
	}
	m.noteYours()
	return m.switcher.finish(m.Path, "Commit or stash it first")
}

// movedNewFiles lists the user's files that are in no commit here, that are as they were teleported,
// and that the merge brings under another name.
func (m *merge) movedNewFiles() []string {
	names := slices.DeleteFunc(m.yourFiles(), func(name string) bool {
		e := m.yours[name]
		return e.inBox == name || m.in(m.from, name).Exists() || m.in(m.to, name).Exists() ||
			m.in(m.from, e.inBox).Exists() || m.in(m.to, e.inBox) != m.in(m.work, e.inBox)
	})
	d := m.readDisk(names, m.start)
	return slices.DeleteFunc(names, func(name string) bool { return !d.has(name, m.yours[name].after) })
}

// newFiles returns what each file on disk becomes. It leaves out those for which there is no safe answer.
func (m *merge) newFiles(deltas []git.Delta) files {
	d := m.switcher.disk
	onDisk := files{}
	var untracked []string
	for _, delta := range deltas {
		name := delta.Name
		file, settled := m.switcher.plainFile(delta)
		if !delta.To.Exists() && d.version(name).Exists() && (m.untracked[name] || m.in(m.work, name).Exists()) {
			file = d.version(name)
			settled = true
			untracked = append(untracked, name)
		} else if !settled {
			file, settled = m.mergeUncommitted(name, delta.From, delta.To)
		}
		if settled {
			onDisk[name] = file
		}
	}
	m.note("The box's commits stop tracking %s. Your files stay.", untracked)

	// The user's work follows a file that the agent has moved.
	for name, e := range m.yours {
		_, settled := onDisk[name]
		moved := e.inBox != name && !m.in(m.to, name).Exists() && m.in(m.from, name).Exists() && m.in(m.to, e.inBox).Exists() && !m.in(m.from, e.inBox).Exists()
		if !moved || settled || d.version(e.inBox).Exists() {
			continue
		}
		if file, clean := m.mergeUncommitted(name, m.in(m.from, name), m.in(m.to, e.inBox)); clean {
			onDisk[name] = git.Version{}
			onDisk[e.inBox] = file
		}
	}
	return onDisk
}

// mergeUncommitted makes the change from one committed version to another in a file that has uncommitted work.
func (m *merge) mergeUncommitted(name string, from, to git.Version) (_ git.Version, clean bool) {
	host := m.switcher.disk.version(name)
	from = asFile(from)
	to = asFile(to)
	last, wasApplied := m.appliedVersions()[name]
	work := m.in(m.work, name)
	if !to.Exists() {
		_, edited := m.yours[name]
		return to, wasApplied && host == last.Box && !edited
	}
	// In the box, the agent has worked on top of the user's lines.
	target := m.withYours(name, to)
	if host == target {
		return host, true
	}
	ancestors := []git.Version{m.withYours(name, from)}
	if wasApplied && m.hasSomeOf(last, host) {
		if allCommitted := m.withYours(name, m.in(m.head, name)) == work; allCommitted {
			ancestors = slices.Insert(ancestors, 0, last.Box)
		} else if last.Box == work && m.in(m.shared, name) == from {
			return host, true
		}
	}
	for _, ancestor := range ancestors {
		if merged, clean := m.merge(ancestor, host, target); clean && m.losesNothing(name, host, merged) {
			return merged, true
		}
	}
	// The user may have changed or discarded their own lines since.
	return m.merge(from, host, to)
}

// losesNothing reports whether merged has each part of the user's work that the host has, unless the agent has altered it.
func (m *merge) losesNothing(name string, host, merged git.Version) bool {
	e, edited := m.yours[name]
	if !edited {
		return true
	}
	traces := e.inEach([]git.Version{host, m.in(m.work, e.inBox), merged, m.in(m.hostTree(), name)})
	onHost := traces[0]
	return !onHost.has(func(part int) bool {
		madeFromIt := traces[1].presence[part] == altered && !m.stashed[name] && traces[2].presence[part] == altered
		committed := traces[3].presence[part] == intact
		return onHost.presence[part] == intact && traces[2].presence[part] != intact && !madeFromIt && !committed
	})
}

// settleDeletions asks about the files that the commits delete, and in which the user has the work that they teleported.
func (m *merge) settleDeletions(deltas []git.Delta, onDisk files) error {
	d := m.switcher.disk
	var names []string
	for _, delta := range deltas {
		if _, settled := onDisk[delta.Name]; !settled && !delta.To.Exists() && m.deletesYours(delta.Name) && d.has(delta.Name, m.in(m.start, delta.Name)) {
			names = append(names, delta.Name)
		}
	}
	agreed, err := m.turn.askToDrop(m.ctx, m.inProject(names))
	for _, name := range names {
		onDisk[name] = d.version(name)
		if agreed {
			onDisk[name] = git.Version{}
		}
	}
	if !agreed {
		m.note("The box's commits delete %s. Your files stay, since they have your uncommitted work.", names)
	}
	return err
}

// newEntry returns what a file's entry in the index becomes, given what the file does.
func (m *merge) newEntry(delta git.Delta, file git.Version) (_ git.Version, clean bool) {
	if m.switcher.plainEntry(delta) {
		return delta.To, true
	}
	staged := m.switcher.staged(delta.Name)
	// `git add -N` leaves such an entry.
	if !delta.From.Exists() && staged.ID == m.format.Hash("blob", nil) {
		return delta.To, true
	}
	if staged == m.switcher.disk.version(delta.Name) && delta.To.Mode != git.ModeGitlink {
		if !delta.To.Exists() {
			return delta.To, true
		}
		return file, true
	}
	if merged, clean := m.merge(delta.From, staged, delta.To); clean {
		return merged, true
	}
	// The box got this staged version, and has gone on from it. Undo brings it back.
	return delta.To, staged == m.teleportedEntry(delta.Name)
}

// teleportedEntry is the file's version in the index as it was teleported. That is the last parent of Base.
func (m *merge) teleportedEntry(name string) git.Version {
	parents, err := m.git.Output(m.ctx, "rev-parse", m.Base+"^@")
	m.fail(err)
	ids := git.Split(parents, '\n')
	if m.Base == m.Start || len(ids) == 0 {
		return m.in(m.from, name)
	}
	return m.in(m.tree(ids[len(ids)-1]), name)
}

func (m *merge) noteYours() {
	committed := m.committedYours()
	names := m.between(m.shared, committed)
	m.note("They include your uncommitted work on %s.", names)
	d := m.readDisk(names, m.from)
	m.note("That brings back what you had since discarded in %s.",
		slices.DeleteFunc(names, func(name string) bool { return !m.discardedOnHost(name, committed, d.version(name)) }))
}

func (m *merge) note(format string, names []string) {
	if len(names) > 0 {
		m.report.Notes = append(m.report.Notes, fmt.Sprintf(format, text.Some(m.inProject(names), maxNamed)))
	}
}
