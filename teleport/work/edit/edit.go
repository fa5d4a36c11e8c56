// Package edit compares and merges versions of a file line by line.
//
// An Edit is one change to a file, such as the user's uncommitted change. The package finds which of its parts
// another version of the file has, and adds or removes those parts in that version.
package edit

import (
	"slices"
	"strings"

	"agentbox/internal/git"
)

// Edit is a change from one version of a file to another. Its parts are the change of mode and each run of changed
// lines. A change to anything but text is a single part.
type Edit struct {
	texts         *Texts
	Before, After git.Version

	// split reads the blobs on first use. It sets edited to the lines of After, and parts to the hunks that each revert
	// one part.
	isSplit bool
	edited  []string
	parts   []hunk
}

// Edit returns the change from before to after.
func (t *Texts) Edit(before, after git.Version) *Edit {
	return &Edit{texts: t, Before: before, After: after}
}

// headerLines is the number of lines that linesOf puts before the content: the mode, and an empty separator.
const headerLines = 2

func (e *Edit) linesOf(v git.Version) (lines []string, isText bool) {
	if !v.Exists() && !e.Before.Exists() {
		return []string{e.After.Mode, ""}, true
	}
	content, isText := e.texts.read(v)
	return append([]string{v.Mode, ""}, splitLines(content)...), isText
}

func (e *Edit) versionOf(lines []string) git.Version {
	if len(lines) == headerLines && !e.Before.Exists() {
		return git.Version{}
	}
	return git.Version{Mode: lines[0], ID: e.texts.Blobs.Add([]byte(strings.Join(lines[headerLines:], "")))}
}

func diffVersions(a, b []string) (hunks []hunk) {
	if a[0] != b[0] {
		hunks = append(hunks, hunk{start: 0, end: 1, lines: b[:1]})
	}
	for _, h := range diffLines(a[headerLines:], b[headerLines:]) {
		hunks = append(hunks, hunk{start: h.start + headerLines, end: h.end + headerLines, lines: h.lines})
	}
	return hunks
}

func (e *Edit) split() {
	if e.isSplit {
		return
	}
	e.isSplit = true
	after, afterIsText := e.linesOf(e.After)
	before, beforeIsText := e.linesOf(e.Before)
	if afterIsText && beforeIsText {
		e.edited = after
		e.parts = diffVersions(after, before)
	}
}

// Trace says which parts of an Edit one version of the file has.
type Trace struct {
	edit    *Edit
	version git.Version
	Parts   []Presence
	// lines and sites are empty unless both the edit and the version are text.
	lines []string
	sites []site
}

// In finds the parts of the edit in a version of the file.
func (e *Edit) In(v git.Version) Trace {
	e.split()
	t := Trace{edit: e, version: v, Parts: make([]Presence, max(1, len(e.parts)))}
	whole := Altered
	switch v {
	case e.After:
		whole = Intact
	case e.Before:
		whole = Absent
	}
	for i := range t.Parts {
		t.Parts[i] = whole
	}
	if len(e.parts) == 0 {
		return t
	}
	if lines, isText := e.linesOf(v); isText {
		t.lines = lines
		t.sites = locate(e.edited, e.parts, diffVersions(e.edited, lines), lines)
	}
	for _, s := range t.sites {
		for i := s.first; i < s.last; i++ {
			t.Parts[i] = s.Presence
		}
	}
	return t
}

// Any reports whether holds is true of any part.
func (t Trace) Any(holds func(part int) bool) bool {
	for i := range t.Parts {
		if holds(i) {
			return true
		}
	}
	return false
}

// Without returns the version with the chosen parts reverted. It changes only parts that are Intact.
func (t Trace) Without(chosen func(part int) bool) git.Version {
	if t.sites == nil && t.Parts[0] == Intact && chosen(0) {
		return t.edit.Before
	}
	var changes []hunk
	for _, s := range t.sites {
		if s.Presence == Intact && chosen(s.first) {
			changes = append(changes, hunk{start: s.start, end: s.end, lines: t.edit.parts[s.first].lines})
		}
	}
	return t.patched(changes)
}

// with returns the version with the chosen parts applied. It changes only parts that are Absent.
func (t Trace) with(chosen func(part int) bool) git.Version {
	if t.sites == nil && t.Parts[0] == Absent && chosen(0) {
		return t.edit.After
	}
	var changes []hunk
	for _, s := range t.sites {
		if s.Presence != Absent {
			continue
		}
		var leftOut []hunk
		for i := s.first; i < s.last; i++ {
			if !chosen(i) {
				leftOut = append(leftOut, t.edit.parts[i])
			}
		}
		if len(leftOut) < s.last-s.first {
			changes = append(changes, hunk{start: s.start, end: s.end, lines: patch(t.edit.edited, s.editedStart, s.editedEnd, leftOut)})
		}
	}
	return t.patched(changes)
}

func (t Trace) patched(changes []hunk) git.Version {
	if len(changes) == 0 {
		return t.version
	}
	return t.edit.versionOf(patch(t.lines, 0, len(t.lines), changes))
}

// SameAt reports whether two versions have the same lines in the place of a part.
func (t Trace) SameAt(other Trace, part int) bool {
	if t.sites == nil || other.sites == nil {
		return t.version == other.version
	}
	return slices.Equal(t.linesAt(part), other.linesAt(part))
}

func (t Trace) linesAt(part int) []string {
	i, _ := slices.BinarySearchFunc(t.sites, part+1, func(s site, last int) int { return s.last - last })
	return t.lines[t.sites[i].start:t.sites[i].end]
}

// IsLost reports whether a has a part of the edit intact that is absent from b.
func (e *Edit) IsLost(a, b git.Version) bool {
	if a == e.After && b == e.Before {
		return a != b
	}
	inA := e.In(a)
	inB := e.In(b)
	return inA.Any(func(part int) bool { return inA.Parts[part] == Intact && inB.Parts[part] == Absent })
}

// Transfer applies to target the parts of the edit that source has intact. It also applies a part that source has
// altered, if alsoAltered is true of that part.
func (e *Edit) Transfer(source, target git.Version, alsoAltered func(part int) bool) git.Version {
	switch {
	case source == e.Before, target == e.After, source == target:
		return target
	case source == e.After && target == e.Before:
		return e.After
	}
	from := e.In(source)
	to := e.In(target)
	result := to.with(func(i int) bool { return from.Parts[i] == Intact || from.Parts[i] == Altered && alsoAltered(i) })

	// Where target has other lines at a part's position, only source shows their order, so merge with source.
	withoutThose := from.Without(func(i int) bool { return to.Parts[i] == Altered })
	result, _ = e.texts.Merge(withoutThose, result, source) // Parts that conflict are left out.
	return result
}

// Always chooses every part.
func Always(int) bool { return true }

// Never chooses no part.
func Never(int) bool { return false }

// InEach calls In for each version.
func (e *Edit) InEach(versions []git.Version) (traces []Trace) {
	for _, v := range versions {
		traces = append(traces, e.In(v))
	}
	return traces
}
