package work

import (
	"slices"

	"agentbox/internal/git"
	"agentbox/teleport/work/edit"
	"agentbox/teleport/work/filestate"
	"agentbox/teleport/work/journal"
)

// The teleported work is usually still uncommitted on the host when the box's commits are merged, and plain git would
// refuse to touch those files. This file decides the new content of each.

// planFiles moves the index and the files to the commit, and keeps the user's uncommitted work.
func (m *merge) planFiles(k *journal.Checkout, commit string) (err error) {
	m.from = m.c.readTree(m.c.host.head.Commit)
	m.to = m.c.readTree(commit)
	moved := m.movedNewFiles()
	names := append(m.from.diff(m.to), moved...)
	deltas := make([]git.Delta, len(names))
	for i, name := range names {
		deltas[i] = git.Delta{Name: name, From: m.from.at(name), To: m.to.at(name)}
	}
	if m.switcher, err = journal.NewSwitcher(m.c.ctx, k, m.guard, deltas); err != nil {
		return err
	}
	m.switcher.Disk = m.c.readDisk(names, m.from)

	onDisk := m.newFiles(deltas)
	for _, name := range moved {
		onDisk[name] = git.Version{}
	}
	if err := m.confirmDeletions(deltas, onDisk); err != nil {
		return err
	}
	for _, delta := range deltas {
		file, resolved := onDisk[delta.Name]
		staged, clean := m.newEntry(delta, file)
		if !resolved || !clean {
			m.switcher.Refuse(delta)
			continue
		}
		m.switcher.Set(delta, file, staged)
		if staged.Exists() && staged != delta.To {
			k.NewObjects = append(k.NewObjects, staged.ID)
		}
	}
	m.noteUserWork()
	return m.switcher.Check(m.repo.Path)
}

// movedNewFiles lists the user's uncommitted new files that are unchanged since the teleport, and that the merge adds
// under another name.
func (m *merge) movedNewFiles() []string {
	names := slices.DeleteFunc(m.c.userFiles(), func(name string) bool {
		e := m.c.userEdits[name]
		return e.inBox == name || m.from.at(name).Exists() || m.to.at(name).Exists() ||
			m.from.at(e.inBox).Exists() || m.to.at(e.inBox) != m.c.work.at(e.inBox)
	})
	d := m.c.readDisk(names, m.c.start)
	return slices.DeleteFunc(names, func(name string) bool { return !d.Has(name, m.c.userEdits[name].After) })
}

// newFiles returns the new version of each file on disk. It omits the files that cannot be merged safely.
func (m *merge) newFiles(deltas []git.Delta) files {
	d := m.switcher.Disk
	onDisk := files{}
	var untracked []string
	for _, delta := range deltas {
		name := delta.Name
		file, resolved := m.switcher.CleanFile(delta)
		if !delta.To.Exists() && d.Version(name).Exists() && (m.c.untracked[name] || m.c.work.at(name).Exists()) {
			file = d.Version(name)
			resolved = true
			untracked = append(untracked, name)
		} else if !resolved {
			file, resolved = m.mergeUncommitted(name, delta.From, delta.To)
		}
		if resolved {
			onDisk[name] = file
		}
	}
	m.note("The box's commits stop tracking %s. Your files stay.", untracked)

	// The user's work follows a file that the agent has moved.
	for name, e := range m.c.userEdits {
		_, resolved := onDisk[name]
		moved := e.inBox != name && m.deletes(name) && m.adds(e.inBox)
		if !moved || resolved || d.Version(e.inBox).Exists() {
			continue
		}
		if file, clean := m.mergeUncommitted(name, m.from.at(name), m.to.at(e.inBox)); clean {
			onDisk[name] = git.Version{}
			onDisk[e.inBox] = file
		}
	}
	return onDisk
}

func (m *merge) adds(name string) bool    { return !m.from.at(name).Exists() && m.to.at(name).Exists() }
func (m *merge) deletes(name string) bool { return m.from.at(name).Exists() && !m.to.at(name).Exists() }

// mergeUncommitted makes the change from one committed version to another in a file that has uncommitted work.
func (m *merge) mergeUncommitted(name string, from, to git.Version) (_ git.Version, clean bool) {
	host := m.switcher.Disk.Version(name)
	from = filestate.AsFile(from)
	to = filestate.AsFile(to)
	last, wasApplied := m.c.appliedVersions()[name]
	work := m.c.work.at(name)
	if !to.Exists() {
		return to, wasApplied && host == last.Box && !m.c.hasUserEdit(name)
	}
	// In the box, the agent has worked on top of the user's lines.
	target := m.c.withUserWork(name, to)
	if host == target {
		return host, true
	}
	ancestors := []git.Version{m.c.withUserWork(name, from)}
	if wasApplied && m.c.hasSomeOf(last, host) {
		if allCommitted := m.c.withUserWork(name, m.c.head.at(name)) == work; allCommitted {
			ancestors = slices.Insert(ancestors, 0, last.Box)
		} else if last.Box == work && m.c.shared.at(name) == from {
			return host, true
		}
	}
	for _, ancestor := range ancestors {
		if merged, clean := m.c.Merge(ancestor, host, target); clean && m.keepsUserLines(name, host, merged) {
			return merged, true
		}
	}
	// The user may have changed or discarded their own lines since.
	return m.c.Merge(from, host, to)
}

// keepsUserLines reports whether merged has each part of the user's work that the host has, unless the agent has altered it.
func (m *merge) keepsUserLines(name string, host, merged git.Version) bool {
	e, edited := m.c.userEdits[name]
	if !edited {
		return true
	}
	onHost := e.In(host)
	inBox := e.In(m.c.work.at(e.inBox))
	inMerged := e.In(merged)
	inHead := e.In(m.c.hostTree().at(name))
	return !onHost.Any(func(part int) bool {
		rewritten := inBox.Parts[part] == edit.Altered && !m.c.stashed[name] && inMerged.Parts[part] == edit.Altered
		committed := inHead.Parts[part] == edit.Intact
		return onHost.Parts[part] == edit.Intact && inMerged.Parts[part] != edit.Intact && !rewritten && !committed
	})
}

// confirmDeletions asks about the files that the commits delete, and in which the user has the work that they teleported.
func (m *merge) confirmDeletions(deltas []git.Delta, onDisk files) error {
	d := m.switcher.Disk
	var names []string
	for _, delta := range deltas {
		_, resolved := onDisk[delta.Name]
		deletesWork := !resolved && !delta.To.Exists() && m.c.deletesUserWork(delta.Name)
		if deletesWork && d.Has(delta.Name, m.c.start.at(delta.Name)) {
			names = append(names, delta.Name)
		}
	}
	agreed, err := confirmDiscard(m.c.ctx, m.lock, m.repo.inProject(names))
	for _, name := range names {
		onDisk[name] = d.Version(name)
		if agreed {
			onDisk[name] = git.Version{}
		}
	}
	if !agreed {
		m.note("The box's commits delete %s. Your files stay, since they have your uncommitted work.", names)
	}
	return err
}

// newEntry returns the new version of an index entry, given the new version of its file.
func (m *merge) newEntry(delta git.Delta, file git.Version) (_ git.Version, clean bool) {
	if m.switcher.IsCleanEntry(delta) {
		return delta.To, true
	}
	staged := m.switcher.Staged(delta.Name)
	// `git add -N` leaves such an entry.
	if !delta.From.Exists() && staged.ID == m.repo.format.Hash("blob", nil) {
		return delta.To, true
	}
	if staged == m.switcher.Disk.Version(delta.Name) && delta.To.Mode != git.ModeGitlink {
		if !delta.To.Exists() {
			return delta.To, true
		}
		return file, true
	}
	if merged, clean := m.c.Merge(delta.From, staged, delta.To); clean {
		return merged, true
	}
	// If the box started from this staged version, it is safe to replace. Undo restores it.
	return delta.To, staged == m.teleportedEntry(delta.Name)
}

// teleportedEntry is the file's version in the index as it was teleported. That is the last parent of Base.
func (m *merge) teleportedEntry(name string) git.Version {
	parents, err := m.repo.git.Output(m.c.ctx, "rev-parse", m.repo.Base+"^@")
	m.c.Fail(err)
	ids := git.Split(parents, '\n')
	if m.repo.Base == m.repo.Start || len(ids) == 0 {
		return m.from.at(name)
	}
	return m.c.readTree(ids[len(ids)-1]).at(name)
}

func (m *merge) noteUserWork() {
	committed := m.c.committedUserWork()
	names := m.c.shared.diff(committed)
	m.note("They include your uncommitted work on %s.", names)
	d := m.c.readDisk(names, m.from)
	m.note("That brings back what you had since discarded in %s.",
		slices.DeleteFunc(names, func(name string) bool { return !m.c.discardedOnHost(name, committed, d.Version(name)) }))
}

func (m *merge) note(format string, names []string) {
	m.report.Notes = m.repo.appendNote(m.report.Notes, format, names)
}
